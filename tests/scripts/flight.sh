# shellcheck shell=bash
# --flight: what a snapshot holds, and when one is written.

# The frames that are open at the end of a trace, innermost first, on one line.
open_frames() {
	tree --no-libcall "$@" 2>/dev/null | sed -n 's/^\[[0-9]*\] //p' | paste -sd ' '
}

threads_in() {
	weft info --task -d "$1" | grep -c flying
}

# has_threads PID COUNT
has_threads() {
	local threads=("/proc/$1/task/"*)
	((${#threads[@]} == $2))
}

# Runs weft record in the background, on a program that waits for lines on descriptor 3.
take_off() {
	build flying
	mkfifo lines
	"$WEFT" record --no-event "$@" <lines >said 2>told &
	FRONT=$!
	at_exit kill $FRONT
	exec 3>lines
	await grep -q waiting said
	await grep -q 'writes a snapshot' told
}

land() {
	exec 3>&-
	wait "$FRONT"
}

test_exit_keeps_the_latest() {
	build flying
	weft record --flight=64K ./flying note=1 400000 note=2 note=3
	expect_calls 'note=2 mix>=10000 doze=1'
	expect_that "the calls" "$(calls_of mix) < 400000"
	expect_that "the size" "$(stat -c %s weft.data) < 70 << 10"
	for view in replay report graph info; do
		capture got weft $view
		expect_text got.err <<<"weft: earlier events were dropped: this is a flight recorder's snapshot"
	done
	expect_equal "the idle thread" "$(open_frames)" 'doze sleeper'
}

test_a_misspelt_name_is_told_at_once() {
	local engine
	start_target
	for engine in inproc uprobe; do
		ENGINE=$engine attach --flight=1M --slow chrun@1ms --slow mix@1ms
		await grep -q 'writes a snapshot' weft.err
		expect_match weft.err "'chrun' matches no function; nearest: churn"
		expect_no_match weft.err "'mix'"
		detach
	done
}

test_short_run_is_whole() {
	build flying
	weft record --flight=1M -a ./flying note=41 100
	capture got tree -F note
	expect_text got.err </dev/null
	expect_match got.out '^note\(41\) \{'
	expect_calls 'main=1 mix=101'
}

test_trigger_ends_at_that_moment() {
	build flying
	weft record --flight=64K -A note@arg1 -T 'note@snapshot,if:arg1>1' \
		./flying note=1 200000 note=2 note=3 200000
	expect_equal "the files" "$(echo weft.data*)" 'weft.data weft.data.1 weft.data.2'
	expect_equal "the first" "$(open_frames -d weft.data.1)" 'note main doze sleeper'
	expect_calls 'note=1 mix>=10000' -d weft.data.1
	expect_calls note=2 -d weft.data.2
	weft info -d weft.data.2 >about
	expect_match about 'snapshot +: at a call of note'
	cp weft.data.1 first
	weft record --flight=64K -T note@snapshot -F work ./flying 10 note=1 20
	expect_same first weft.data.1
	expect_calls 'mix=10 note=0' -d weft.data.3
	expect_calls 'mix=30'
}

test_hot_trigger_is_rationed() {
	build flying
	capture got weft record --flight=64K -T mix@snapshot ./flying 1000
	expect_equal "the snapshots" "$(find . -name 'weft.data.*' | wc -l)" 32
	expect_match got.err '968 snapshots were asked for and not taken'
}

test_signals() {
	take_off --flight=64K --signal SIGUSR1@snapshot ./flying threads=600 1000000 note=1 wait
	expect_equal "on disk" "$(find . -name 'weft.data*')" ''
	expect_match told "kill -USR2 $FRONT"
	kill -USR2 $FRONT
	await test -e weft.data.1
	expect_equal "open" "$(open_frames -d weft.data.1 --no-event)" 'await_line main doze sleeper'
	expect_calls note=1 -d weft.data.1
	expect_equal "the threads" "$(threads_in weft.data.1)" 2
	kill -USR1 "$(descendants $FRONT | tail -n 1)"
	await test -e weft.data.2
	land
	expect_calls note=1
}

test_ended_threads_count_towards_the_size() {
	take_off --flight=64K ./flying threads=1000 note=1 wait
	kill -USR2 $FRONT
	await test -e weft.data.1
	expect_that "the size" "$(stat -c %s weft.data.1) < 64 << 10"
	expect_calls 'note=1 short_thread>=1' -d weft.data.1
	land
}

# The recorder first sees these threads when they have ended and the snapshot is due.
test_ended_threads_are_not_kept_as_running() {
	local drainer
	take_off --flight=64K -T note@snapshot ./flying wait threads=100 300000 note=1 wait
	drainer=$(pgrep -P $FRONT)
	at_exit kill -CONT "$drainer"
	kill -STOP "$drainer"
	await is_in_state "$drainer" T
	echo >&3
	await has_said waiting 2
	await has_threads "$(descendants $FRONT | tail -n 1)" 2
	kill -CONT "$drainer"
	await test -e weft.data.1
	expect_equal "the threads" "$(threads_in weft.data.1)" 2
	expect_equal "open" "$(open_frames -d weft.data.1)" 'note main doze sleeper'
	land
}

test_crash() {
	build flying
	ulimit -c 0
	capture got weft record --flight=64K ./flying 200000 crash
	expect_status got 139
	expect_match got.err 'died of SIGSEGV: weft.data$'
	expect_match <(open_frames) 'fall main'
}

test_crash_of_a_worker() {
	[[ $(printf '%s\n' 6.15 "$(uname -r)" | sort -V | head -n 1) == 6.15 ]] ||
		skip "before Linux 6.15, only its parent surely learns how a process ended"
	ulimit -c 0
	take_off --flight=1M --signal SIGUSR1@snapshot ./flying worker wait
	kill -USR2 $FRONT
	await test -e weft.data.1
	echo >&3
	await grep -q 'died of SIGSEGV: weft.data.2' told
	expect_match <(open_frames -d weft.data.2) 'fall worker main'
	land
}

test_little_room_keeps_the_end() {
	local size
	build flying
	capture got weft record --flight=4M --max-size=100K ./flying 1000000 note=1
	expect_match got.err 'only the later part'
	expect_calls 'note=1 mix>=1000'
	mkdir disk
	unshare -Urm mount -t tmpfs none disk || skip "a private mount namespace is not allowed here"
	# At some of these, the chunks that seem to fit do not.
	for size in {140..208..4}; do
		capture got unshare -Urm bash -c "mount -t tmpfs -o size=${size}k none disk &&
			$WEFT record --flight=4M -d disk/weft.data ./flying 1000000 note=1 && cp disk/weft.data full"
		expect_status got 0
		expect_match got.err 'only the later part'
		expect_calls 'note=1 mix>=1000' -d full
	done
}

test_bad_options() {
	expect_refusal 'a size from 64K' record --flight=1K true
	expect_refusal 'a size from 64K' record --flight=99999G true
	expect_refusal 'add --flight' record -T main@snapshot true
	touch empty.py
	expect_refusal 'on a snapshot' record --flight=1M -S empty.py true
	expect_refusal 'cannot create' record --flight=1M -d nowhere/trace true
}
