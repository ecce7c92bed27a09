# shellcheck shell=bash
# A private redis-server on a unix socket, for tests and the benchmark.

REDIS_SERVER=/usr/bin/redis-server
REDIS_SOCKET=redis.socket

redis() {
	redis-cli -s "$REDIS_SOCKET" "$@"
}

# redis_start [COMMAND...] starts one in the current folder, through COMMAND if there is one, and
# sets REDIS_PID. It ends with the shell that started it, at the latest.
redis_start() {
	needs "$REDIS_SERVER" redis-cli redis-benchmark
	"$@" "$REDIS_SERVER" --port 0 --unixsocket "$REDIS_SOCKET" --save '' \
		--enable-debug-command yes >redis.log &
	REDIS_JOB=$!
	at_exit redis-cli -s "$REDIS_SOCKET" shutdown nosave
	trap run_cleanups EXIT
	await redis ping
	REDIS_PID=$(redis info server | awk -F '[:\r]' '$1 == "process_id" { print $2 }')
	[[ $REDIS_PID ]] || fail "redis-server did not say its pid"
}

# Also waits for the COMMAND of redis_start.
redis_stop() {
	redis shutdown nosave
	wait "$REDIS_JOB"
}
