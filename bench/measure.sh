# shellcheck shell=bash
# How the benchmark runs a tracer, times it, and prints a row of figures.

# The command line of the tracer $1, whose trace is $1.data, for its command $2. Sets TRACER.
# Both run with their defaults, which include scheduling events.
tracer() {
	TRACER=("$WEFT")
	[[ $1 == weft ]] || TRACER=(uftrace)
	TRACER+=("$2" -d "$1.data" --no-pager)
}

# use_workload WORKLOAD MODE [TIMES] sets PROGRAM and the OPTIONS to record it with.
use_workload() {
	local argument=${SIZE[$1/$2]:-${SIZE[$1]}}

	PROGRAM=("$(binary_of "$1" "$2")" $((argument * ${3:-1})))
	case $2 in
	libcall) OPTIONS=(--force) ;;
	library) OPTIONS=(-P .@libsqlite3.so --no-libcall) ;;
	*) mode_calls_hooks "$2" && OPTIONS=() || OPTIONS=(-P .) ;;
	esac
}

binary_of() {
	local mode=${2/libcall/plain}
	echo "$BUILD/bench/${mode/library/plain}/$1"
}

forget_times() {
	declare -gA BEST_US=()
}

# timed KEY COMMAND... keeps the shortest time so far in BEST_US[KEY].
timed() {
	local key=$1 start=${EPOCHREALTIME/./} took
	"${@:2}" 2>"$key.err" || fail "failed: ${*:2}" "$(tail -n 5 "$key.err")"
	took=$((${EPOCHREALTIME/./} - start))
	((took >= ${BEST_US[$key]:-took + 1})) || BEST_US[$key]=$took
}

run_untraced() {
	LD_PRELOAD=$BUILD/bench/no_mcount.so timed untraced "${PROGRAM[@]}" >untraced.out
}

# Records PROGRAM with the tracer $1.
record() {
	rm -rf "$1.data"
	tracer "$1" record
	timed "$1" "${TRACER[@]}" "${OPTIONS[@]}" "${PROGRAM[@]}" >"$1.out"
}

# race RUNS TRACER... times PROGRAM untraced and under each tracer, in turns.
race() {
	local run name
	forget_times
	for ((run = 0; run < $1; run++)); do
		run_untraced
		for name in "${@:2}"; do
			record "$name"
			cmp -s untraced.out "$name.out" || fail "$name changed the program's output"
		done
	done
}

added_us() {
	echo $((BEST_US[$1] - BEST_US[untraced]))
}

# Leaves the tracer $1's count of each function in $1.calls, and prints their sum. A C++
# constructor or destructor has two symbols, of which each tracer takes another.
count_calls() {
	tracer "$1" report
	"${TRACER[@]}" -f call --demangle=no --no-event 2>"$1.err" |
		sed -E 's/([CD])2([EI])/\11\2/' | sum_calls >"$1.calls"
	awk -F '\t' '{ sum += $2 } END { printf "%.0f\n", sum; exit !sum }' "$1.calls" ||
		fail "$1 recorded no call" "$(<"$1.err")"
}

# uftrace cannot patch every function, so only those that both saw are compared. It also counts
# the second return of a setjmp as a call, and does not count a call that a longjmp leaves.
check_counts() {
	awk -F '\t' 'NR == FNR { weft[$1] = $2; next }
		$1 == "_setjmp" || $1 == "duk__js_execute_bytecode_inner" { next }
		{ all += $2 }
		!($1 in weft) { next }
		{ common += $2 }
		weft[$1] != $2 && ++wrong <= 5 { print "  " $1 ": weft", weft[$1] ", uftrace", $2 }
		END {
			if (common < all * 0.99)
				printf "  weft has only the functions of %.1f%% of the calls\n", 100 * common / all
			exit wrong || common < all * 0.99
		}' weft.calls uftrace.calls >&2 || fail "the counts differ"
}

# Prints the sum, in kB, of the peak memory of each of the tracer $1's processes as it records.
recorder_peak_kb() {
	local front program process key value rest total=0
	local -A peak=()

	rm -rf "$1.data"
	tracer "$1" record
	# Or busy threads could keep this loop from looking before they have ended.
	nice -n 19 "${TRACER[@]}" "${OPTIONS[@]}" "${PROGRAM[@]}" &>/dev/null &
	front=$!
	while [[ -e /proc/$front ]]; do
		for process in $front $(descendants $front); do
			while read -r key value rest; do
				[[ $key != VmHWM: ]] || peak[$process]=$value
			done 2>/dev/null <"/proc/$process/status" || true
			[[ ! /proc/$process/exe -ef ${PROGRAM[0]} ]] || program=$process
		done
	done
	wait $front
	unset "peak[${program:?the program ended unseen}]"
	for value in "${peak[@]}"; do
		total=$((total + value))
	done
	echo $total
}

# reader_peak_kb TRACER COMMAND [OPTION...]
reader_peak_kb() {
	tracer "$1" "$2"
	/usr/bin/time -f %M -o peak "${TRACER[@]}" "${@:3}" &>/dev/null
	cat peak
}

heading() {
	printf '\n%-42s %9s %9s %7s  %s\n' "$1" weft "${2:-uftrace}" ratio target
}

median() {
	sort -g | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

calculate() {
	awk "BEGIN { print $1 }"
}

# row LABEL WEFT UFTRACE [TARGET]. The figures are awk expressions, and uftrace's may be empty.
# The target is "ratio >= N" or "weft <= N".
row() {
	awk -v label="$1" -v target="${4-}" "BEGIN {
		weft = $2; uftrace = ${3:-0}; ratio = weft > 0 ? uftrace / weft : 0
		printf \"%-42s %9.2f %9s %7s  %s%s\n\", \"  \" label, weft,
			uftrace ? sprintf(\"%.2f\", uftrace) : \"-\",
			ratio ? sprintf(\"%.1fx\", ratio) : \"-\", target, (${4:-1}) ? \"\" : \"  MISSED\"
	}"
}
