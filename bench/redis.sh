# shellcheck shell=bash
# The throughput of a private redis-server under redis-benchmark.

# shellcheck source=tests/redis.sh
source tests/redis.sh

REDIS_REQUESTS=${REDIS_REQUESTS:-100000}

# redis_throughput [REQUESTS] prints requests a second, over as many SETs as GETs from 50 clients.
redis_throughput() {
	local each=$((${1:-$REDIS_REQUESTS} / 2))

	redis-benchmark -s "$REDIS_SOCKET" -n $each -t set,get --csv |
		awk -F '"' 'NR > 1 { tests++; seconds += 1 / $4 }
			END { if (tests != 2) exit 1; printf "%.0f\n", tests / seconds }'
}

# Prints the server's throughput, several times, in percent of that of the one on native.socket.
# Speeds drift, so the two take short turns, and the median counts.
redis_take_turns() {
	local pair native
	for ((pair = 0; pair < 3 * RUNS; pair++)); do
		native=$(REDIS_SOCKET=native.socket redis_throughput 40000)
		calculate "100 * $(redis_throughput 40000) / $native"
	done
}

# Keeps the server busy in the background until redis_unload.
redis_load() {
	redis-benchmark -s "$REDIS_SOCKET" -l -n 20000 -t set,get -q &>/dev/null &
	REDIS_LOAD=$!
}

redis_unload() {
	kill "$REDIS_LOAD"
	wait "$REDIS_LOAD" || true
}
