# shellcheck shell=bash
# What is left of redis's throughput under the default budget, two seconds after weft was started.

SETTLING_SECONDS=2
BUDGET_PAIRS=8
BUDGET_REQUESTS=40000

# Speeds drift by more than the budget, so two servers take short turns, and the median counts.
measure_budget() {
	local engine=$1 run pair front native

	[[ $engine != uprobe ]] || needs_uprobes
	rm -f shares
	for ((run = 0; run < RUNS; run++)); do
		REDIS_SOCKET=native.socket redis_start
		redis_start
		redis_load
		env --default-signal=INT "$WEFT" record -d weft.data -p "$REDIS_PID" \
			--engine="$engine" 2>weft.err &
		front=$!
		sleep $SETTLING_SECONDS
		redis_unload
		for ((pair = 0; pair < BUDGET_PAIRS; pair++)); do
			redis_throughput $BUDGET_REQUESTS >traced
			native=$(REDIS_SOCKET=native.socket redis_throughput $BUDGET_REQUESTS)
			calculate "100 * $(<traced) / $native" >>shares
		done
		interrupt $front || fail "weft failed" "$(<weft.err)"
		REDIS_SOCKET=native.socket redis shutdown nosave
		redis_stop
		expect_match weft.err 'functions were dropped'
		(expect_calls 'serverCron>=10' -d weft.data 2>notes) || fail "$(<notes)"
	done
	row "-p, $engine, the default budget" \
		"$(median <shares)" '' \
		'weft >= 93'
}
