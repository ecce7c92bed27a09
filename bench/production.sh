# shellcheck shell=bash
# The measurements of --slow, --slowest and --flight. FLIGHT_SECONDS=600 gives the long flight.

FLIGHT_SECONDS=${FLIGHT_SECONDS:-15}
FLIGHT_MB=${FLIGHT_MB:-64}

# uftrace has neither option. Its nearest is -F with -t, which loses the trees' short calls.
measure_slow() {
	local calls words command run

	gcc -O2 -pg -I"$ROOT/tests/scenarios" "$ROOT/tests/programs/requests.c" -o requests
	# shellcheck disable=SC2034 # race() reads them
	PROGRAM=(./requests 1500000) OPTIONS=()
	race 1 weft uftrace
	calls=$(count_calls weft)
	forget_times
	tracer uftrace replay
	timed uftrace "${TRACER[@]}" -F serve -t 15ms >/dev/null
	for command in {replay,report}' --slow serve@15ms' 'replay --slowest=10 -F serve'; do
		read -ra words <<<"$command"
		tracer weft "${words[0]}"
		unset 'BEST_US[weft]'
		for ((run = 0; run < RUNS; run++)); do
			timed weft "${TRACER[@]}" "${words[@]:1}" >shown
		done
		expect_match shown stall
		row "$command" "${BEST_US[weft]} * 1000 / $calls" \
			"${BEST_US[uftrace]} * 1000 / $calls" 'ratio >= 10'
	done
}

# Prints the sum of a field of /proc/PID/$2 over weft's processes, of which $1 is the first.
sum_over_weft() {
	local process
	for process in "$1" $(pgrep -P "$1"); do
		cat "/proc/$process/$2"
	done | awk -v key="$3" '$1 == key { sum += $2 } END { printf "%.0f\n", sum }'
}

# "threads" makes calls as fast as it can. "churn" keeps starting threads and processes too.
measure_flight() {
	local front before_kb after_kb files written work=10000000 deadline=$((SECONDS + 120))

	[[ $1 == threads ]] || work='threads=200 1000000'
	gcc -O2 -pthread -I"$ROOT/tests/scenarios" "$ROOT/tests/programs/flying.c" -o flying
	mkdir "$1"
	touch airborne
	trap 'rm -f airborne' EXIT
	TMPDIR=$PWD/$1 "$WEFT" record -d "$1/weft.data" --flight="${FLIGHT_MB}M" -P .@flying \
		sh -c "while [ -e airborne ]; do ./flying $work; done" >/dev/null 2>flight.err &
	front=$!
	# Once it is full, it drops 4 MB at a time.
	until (($(sum_over_weft $front status RssAnon:) >= (FLIGHT_MB - 4) << 10)); do
		((SECONDS < deadline)) || fail "the memory did not fill" "$(<flight.err)"
		sleep 0.5
	done
	written=$(sum_over_weft $front io write_bytes:) # its first message
	sleep $((FLIGHT_SECONDS / 3))
	before_kb=$(sum_over_weft $front status RssAnon:)
	sleep $((FLIGHT_SECONDS - FLIGHT_SECONDS / 3))
	after_kb=$(sum_over_weft $front status RssAnon:)
	written=$(($(sum_over_weft $front io write_bytes:) - written))
	files=$(find "$1" -type f | wc -l)
	rm airborne
	wait $front
	"$WEFT" report -d "$1/weft.data" 2>&1 | grep ' mix$' >/dev/null || fail "the snapshot is empty"
	row "$1: MB for $FLIGHT_MB, after $FLIGHT_SECONDS s" "$after_kb / 1024" '' "weft <= $((FLIGHT_MB + 32))"
	row "$1: MB grown in the last two thirds" "($after_kb - $before_kb) / 1024" '' 'weft <= 6'
	row "$1: files, and bytes written" "$files + $written" '' 'weft <= 0'
	rm -r "$1"
}

measure_slowredis() {
	local native_job

	REDIS_SOCKET=native.socket redis_start
	native_job=$REDIS_JOB
	redis_start "$WEFT" record -d weft.data --engine=inproc -P . --slow processCommand@1ms 2>weft.err
	redis_take_turns >shares
	redis debug sleep 0.5 >/dev/null
	REDIS_SOCKET=native.socket REDIS_JOB=$native_job redis_stop
	redis_stop
	"$WEFT" replay -d weft.data --slowest=1 >planted 2>notes
	expect_match planted 'debugCommand\(\) \{'
	expect_match planted 'lookupCommand'
	row "every function, --slow processCommand@1ms" \
		"$(median <shares)" '' \
		'weft >= 75'
}
