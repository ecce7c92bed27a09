# shellcheck shell=bash
# Attaching with --engine=inproc: a call, many cycles on a busy server, and redis under --slow.

INJECT_CALLS=20000000
INJECT_CYCLES=200
INJECT_WORKERS=64

measure_inject() {
	"measure_inject_$1"
}

# start_piped NAME [ARGUMENT...] runs a program of the tests, with its input on the descriptor 3.
start_piped() {
	build "$1"
	rm -f orders answers
	mkfifo orders answers
	"./$1" "${@:2}" <orders >answers &
	TARGET=$!
	exec 3>orders 5<answers
	read -r _ <&5
}

# inject PID [OPTION...] returns once weft has attached. Sets FRONT.
inject() {
	env --default-signal=INT "$WEFT" record -d weft.data --engine=inproc --budget=off -p "$@" \
		2>weft.err 3>&- &
	FRONT=$!
	await grep -q 'attached to' weft.err
}

make_calls() {
	echo $INJECT_CALLS >&3
	read -r _ <&5
}

measure_inject_calls() {
	local run dropped

	start_piped driven
	forget_times
	for ((run = 0; run < RUNS; run++)); do
		timed untraced make_calls
		inject "$TARGET"
		timed weft make_calls
		interrupt "$FRONT"
	done
	exec 3>&-
	dropped=$((INJECT_CALLS - $(calls_of mix -d weft.data 2>notes)))
	row 'ns added to a call' "$(added_us weft) * 1000 / $INJECT_CALLS" '' 'weft <= 30'
	row '% of those calls dropped' "100 * $dropped / $INJECT_CALLS" '' 'weft <= 0'
}

# The server aborts if a system call fails, an exception goes astray or a sum is wrong.
measure_inject_cycles() {
	local cycle verdict

	start_piped crowded $INJECT_WORKERS
	rm -f cycles.err
	for ((cycle = 0; cycle < INJECT_CYCLES; cycle++)); do
		"$WEFT" record -v -d weft.data --engine=inproc -p "$TARGET" --duration 20ms \
			2>>cycles.err 3>&- || fail "cycle $cycle failed" "$(tail -n 3 cycles.err)"
	done
	exec 3>&-
	read -r verdict <&5 || true
	expect_equal "the server" "$verdict" sound
	awk '/the longest pause was/ { print $(NF - 1) }' cycles.err | sort -g >pauses
	row "cycles survived, $INJECT_WORKERS busy threads" "$(wc -l <pauses)" '' "weft >= $INJECT_CYCLES"
	row 'the median pause, ms' "$(sed -n "$((INJECT_CYCLES / 2))p" pauses)" ''
	row 'the longest pause, ms' "$(tail -n 1 pauses)" '' 'weft <= 50'
}

measure_inject_redis() {
	local native_job

	REDIS_SOCKET=native.socket redis_start
	native_job=$REDIS_JOB
	redis_start
	redis_load
	inject "$REDIS_PID" -v --slow processCommand@1ms
	redis_unload
	redis_take_turns >shares
	redis debug sleep 0.5 >/dev/null
	interrupt "$FRONT"
	REDIS_SOCKET=native.socket REDIS_JOB=$native_job redis_stop
	redis_stop
	"$WEFT" replay -d weft.data --slowest=1 >planted 2>notes
	expect_match planted 'debugCommand\(\) \{'
	expect_match planted 'lookupCommand'
	expect_no_match weft.err dropped
	row 'redis: the longest pause, ms' \
		"$(awk '/the longest pause was/ { print $(NF - 1) }' weft.err)" '' 'weft <= 50'
	row 'redis, all functions, --slow: % native' \
		"$(median <shares)" '' \
		'weft >= 75'
}
