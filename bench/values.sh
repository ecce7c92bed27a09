# shellcheck shell=bash
# What recording with -a costs, in time and in bytes.

measure_values() {
	local calls their_calls

	use_workload "$1" "$2"
	forget_times
	record weft
	count_calls weft >/dev/null
	mv weft.calls plain.calls
	OPTIONS+=(-a)
	race "$RUNS" weft uftrace
	calls=$(count_calls weft)
	their_calls=$(count_calls uftrace)
	expect_same plain.calls weft.calls
	first_screen >screen.out
	expect_match screen.out '\| +\w+\([^)]'
	row "$1/$2: ns" "$(added_us weft) * 1000 / $calls" \
		"$(added_us uftrace) * 1000 / $their_calls" 'ratio >= 3'
	row "$1/$2: bytes" "$(stat -c %s weft.data) / $calls" \
		"$(du -sb uftrace.data | cut -f 1) / $their_calls" 'ratio >= 8'
}
