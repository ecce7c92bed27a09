# shellcheck shell=bash
# The measurements of scripts, and of the views that uftrace lacks beside its nearest.

write_totals_scripts() {
	cat >totals.py <<-'END'
		calls, times = {}, {}
		def uftrace_entry(ctx): calls[ctx["name"]] = calls.get(ctx["name"], 0) + 1
		def uftrace_exit(ctx): times[ctx["name"]] = times.get(ctx["name"], 0) + ctx["duration"]
		def uftrace_end(): print(sum(calls.values()))
	END
	cat >totals.lua <<-'END'
		local calls, times = {}, {}
		function uftrace_entry(ctx) calls[ctx.name] = (calls[ctx.name] or 0) + 1 end
		function uftrace_exit(ctx) times[ctx.name] = (times[ctx.name] or 0) + ctx.duration end
	END
}

measure_script() {
	local calls script

	use_workload "$1" "$2"
	PROGRAM[1]=$((PROGRAM[1] / 4))
	race 1 weft uftrace
	calls=$(count_calls weft)
	write_totals_scripts
	for script in totals.py totals.lua; do
		race_readers "$1: script -S $script" "$calls" 2 script -S $script
		forget_times
		# shellcheck disable=SC2034 # record() reads it
		OPTIONS=(-S "$script")
		record weft
		record uftrace
		row "$1: record -S $script" "${BEST_US[weft]} * 1000 / $calls" \
			"${BEST_US[uftrace]} * 1000 / $calls" 'ratio >= 2'
	done
}

measure_views() {
	local calls view words run

	use_workload "$1" "$2"
	race 1 weft uftrace
	calls=$(count_calls weft)
	forget_times
	for view in report replay; do
		tracer uftrace $view
		timed $view "${TRACER[@]}" >/dev/null
	done
	for view in 'report -f p50,p999' 'report -f total-net' 'replay --fold'; do
		read -ra words <<<"$view"
		tracer weft "${words[0]}"
		unset 'BEST_US[weft]'
		for ((run = 0; run < RUNS; run++)); do
			timed weft "${TRACER[@]}" "${words[@]:1}" >/dev/null
		done
		row "$1: $view" "${BEST_US[weft]} * 1000 / $calls" "${BEST_US[${words[0]}]} * 1000 / $calls"
	done
}
