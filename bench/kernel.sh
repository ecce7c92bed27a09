# shellcheck shell=bash disable=SC2034
# What -k adds to a system call, and scheduling events to a context switch and to starting.

# The start and the end of a recording are timed by themselves, and taken off.
# added_each_ns COUNT OPTION...
added_each_ns() {
	local fixed_us argument=${PROGRAM[1]}

	OPTIONS=(--no-libcall "${@:2}")
	PROGRAM[1]=0
	race "$RUNS" weft
	fixed_us=$(added_us weft)
	PROGRAM[1]=$argument
	race "$RUNS" weft
	expect_no_match weft.err dropped
	echo "($(added_us weft) - $fixed_us) * 1000 / $1"
}

# The kernel turns its hooks for perf events off a second after their last use.
start_after_pause() {
	local run
	forget_times
	for ((run = 0; run < RUNS; run++)); do
		sleep 1.2
		timed weft "$WEFT" record -d weft.data "${PROGRAM[@]}" >/dev/null
		sleep 1.2
		timed uftrace uftrace record -P . "${PROGRAM[@]}" >/dev/null
	done
	row 'start, the first in a second: ms' "${BEST_US[weft]} / 1000" "${BEST_US[uftrace]} / 1000" \
		'ratio >= 1'
}

measure_kernel() {
	local each

	use_workload "$1" "$2"
	if [[ $1 == fib ]]; then
		PROGRAM[1]=0
		start_after_pause
	elif [[ $1 == switches ]]; then
		each=$(added_each_ns $((2 * PROGRAM[1])))
		row 'ns added to a context switch' "$each" ''
	elif ((EUID == 0)); then
		each=$(added_each_ns "${PROGRAM[1]}" -k)
		row '-k: ns added to a system call' "$each" '' 'weft <= 500'
		count_calls weft >/dev/null
		expect_match weft.calls "^sys_getppid	${PROGRAM[1]}\$"
	else
		echo '  -k needs root'
	fi
}
