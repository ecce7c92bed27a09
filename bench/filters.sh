# shellcheck shell=bash
# The measurements of filters, when recording and when reading.

# For each workload: filters that hide nearly all of its calls, and some that hide a part.
declare -A FILTERS=(
	[fib]='-F printf,-N fib,-D 5,-t 100us'
	[duk]='-F duk_bi_json_object_parse,-N duk_js_execute_bytecode,-N duk__json_enc_value,-D 6,-t 10us')

# Per call that the program makes, whether or not it is kept.
measure_skip() {
	local calls filter

	use_workload "$1" "$2"
	race 1 weft
	calls=$(count_calls weft)
	while read -r -d , filter; do
		# shellcheck disable=SC2034 # race() reads it
		read -ra OPTIONS <<<"$filter"
		race "$RUNS" weft uftrace
		row "$1 ${filter:0:34}" "$(added_us weft) * 1000 / $calls" \
			"$(added_us uftrace) * 1000 / $calls" 'ratio >= 2'
	done <<<"${FILTERS[$1]},"
}

# measure_select WORKLOAD MODE [OPTION], where the option is one to record with.
measure_select() {
	local calls filter words

	use_workload "$1" "$2"
	OPTIONS+=("${@:3}")
	race 1 weft uftrace
	calls=$(count_calls weft)
	while read -r -d , filter; do
		read -ra words <<<"$filter"
		race_readers "$1${3+ $3}: report ${filter:0:24}" "$calls" 10 report "${words[@]}"
		race_readers "$1${3+ $3}: replay ${filter:0:24}" "$calls" 10 replay "${words[@]}"
	done <<<"${FILTERS[$1]},-H malloc,-C malloc,"
}
