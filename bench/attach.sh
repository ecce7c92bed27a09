# shellcheck shell=bash disable=SC2153
# What uprobes cost, beside bpftrace recording the same entries and exits; and attaching at scale.

PROBED_CALLS=200000

# probed KEY COMMAND... keeps in LEAST_NS[KEY] the least that the program has measured for a call.
probed() {
	local took
	"${@:2}" >/dev/null 2>probed.err || fail "failed: ${*:2}" "$(tail -n 5 probed.err)"
	took=$(awk '$1 == "took" { print $2 }' probed.err)
	((took >= ${LEAST_NS[$1]:-took + 1})) || LEAST_NS[$1]=$took
}

# by_bpftrace PROGRAM FUNCTION ACTION
by_bpftrace() {
	bpftrace -e "uprobe:$1:$2 { $3 } uretprobe:$1:$2 { $3 }" -c "$1 $2 $PROBED_CALLS"
}

measure_uprobe() {
	local program function run
	local -A LEAST_NS=()

	needs_uprobes
	needs bpftrace
	program=$(binary_of "$1" "$2")
	for function in leaf handler helper; do
		for ((run = 0; run < RUNS; run++)); do
			probed "weft $function" "$WEFT" record -d weft.data --engine=uprobe --no-event \
				--no-libcall -P "^$function\$" "$program" $function $PROBED_CALLS
			expect_calls $function=$PROBED_CALLS -d weft.data
			probed "printf $function" by_bpftrace "$program" $function \
				'printf("%d %llu\n", tid, nsecs)'
			[[ $function != leaf ]] || probed count by_bpftrace "$program" leaf '@ = count()'
		done
	done
	probed_row 'a uretprobe is safe; printf' leaf 'printf leaf' 'ratio >= 4'
	probed_row 'the same; count()' leaf count 'ratio >= 1 / 1.2'
	probed_row 'not safe, called directly; printf' helper 'printf helper' 'ratio >= 1'
	probed_row 'not safe, called by pointer; printf' handler 'printf handler' 'ratio >= 1'
}

# probed_row LABEL FUNCTION RIVAL TARGET
probed_row() {
	row "$1" "${LEAST_NS[weft $2]} / 1000" "${LEAST_NS[$3]} / 1000" "$4"
}

# Reads weft's messages, on the descriptor 4, up to the one that says so.
await_attached() {
	local line
	while read -r line <&4; do
		[[ $line != *'attached to'* ]] || return 0
	done
	return 1
}

interrupt() {
	kill -INT "$1"
	wait "$1"
}

# bpftrace is left out: it takes minutes to leave so many.
measure_attach() {
	local run target front line

	needs_uprobes
	rm -f orders answers messages
	mkfifo orders answers messages
	"$(binary_of "$1" "$2")" <orders >answers &
	target=$!
	exec 3>orders 5<answers
	read -r line <&5
	forget_times
	for ((run = 0; run < RUNS; run++)); do
		env --default-signal=INT "$WEFT" record -d weft.data -p $target -P ^member_ 2>messages 3>&- &
		front=$!
		exec 4<messages
		timed attach await_attached
		echo >&3
		read -r line <&5
		timed detach interrupt $front
		exec 4<&-
		expect_equal 'the functions' "$(calls -d weft.data | grep -c '^member_.*\s1$')" 10000
	done
	row 'to 10,000 functions' "${BEST_US[attach]} / 1000" '' 'weft <= 1000'
	row 'leaving them' "${BEST_US[detach]} / 1000" '' 'weft <= 1000'
}
