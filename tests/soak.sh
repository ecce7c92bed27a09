# shellcheck shell=bash
# Trials that are too long for CI: `make soak`. Each runs weft in a folder of its own, work/.

KILLS_OF_EACH_KIND=50
RECORDER_LIMIT_KB=$((128 * 1024))

begin() {
	build extremes -pg
	mkdir work
	ipcs -m >segments
	FOLDER=$PWD
}

# It takes the place of the shell, so it is for a subshell.
exec_recorder() {
	cd work || exit
	TMPDIR=$PWD exec "$WEFT" record "$@"
}

processes_at_work() {
	find /proc/[0-9]*/cwd -maxdepth 0 -lname "$FOLDER/work" 2>/dev/null | cut -d / -f 3 || true
}

all_have_ended() {
	[[ ! $(processes_at_work) ]]
}

# Moves the trace out, if there is one.
expect_nothing_left() {
	await all_have_ended
	rm -f weft.data work/gmon.out
	[[ ! -e work/weft.data ]] || mv work/weft.data .
	expect_equal "the files left" "$(ls -A work)" ''
	expect_equal "the shared memory left" "$(find /dev/shm -mindepth 1 -newer segments -uid $UID)" ''
	ipcs -m | expect_text segments
}

# The kernel does not wait for the recorder, so its ring of context switches may overflow. Then
# a thread's return to the CPU may go unseen.
expect_calm() {
	cp "$1" "$1.rest"
	! grep -q 'scheduling and task events .* dropped' "$1" ||
		sed -i '/scheduling and task events .* dropped/d; /some times are upper bounds/d' "$1.rest"
	expect_text "$1.rest" </dev/null
}

# Records, and sets PEAK_KB to the sum of the peaks of weft's processes.
record_and_watch() {
	local -A peaks=()
	local process peak front
	(exec_recorder "$@") >record.out 2>record.err &
	front=$!
	while kill -0 $front 2>/dev/null; do
		for process in $front $(pgrep -x -P $front weft || true); do
			peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$process/status" 2>/dev/null) || true
			[[ ! $peak ]] || peaks[$process]=$peak
		done
		sleep 0.05
	done
	wait $front
	PEAK_KB=0
	for peak in "${peaks[@]}"; do
		PEAK_KB=$((PEAK_KB + peak))
	done
	echo "the recorder peaked at $((PEAK_KB / 1024)) MB"
	expect_calm record.err
	expect_nothing_left
}

expect_whole() {
	expect_calls "$1" 2>read.err || fail "$(<read.err)"
	expect_calm read.err
	zstd -qt weft.data
	expect_that "the recorder's memory" "$PEAK_KB > 0 && $PEAK_KB < $RECORDER_LIMIT_KB"
}

test_billion_calls() {
	begin
	record_and_watch ../extremes calls 1000000000
	expect_whole 'churn=1 mix=1000000000'
}

test_threads() {
	begin
	record_and_watch ../extremes threads 10000 10000
	expect_whole 'worker=10000 mix=100000000'
}

test_forks() {
	begin
	record_and_watch ../extremes forks 1000 10000
	expect_whole 'child=1000 mix=10000000'
}

# build_plugin FUNCTIONS: its plugin() calls each of them.
build_plugin() {
	{
		seq -f 'static void f%.0f(void) {}' "$1"
		echo 'void (*all[])(void) = {'
		seq -f 'f%.0f,' "$1"
		echo '0 }; void plugin(void) { for (int at = 0; all[at]; at++) all[at](); }'
	} | gcc -x c - -shared -fPIC -nostdlib -fpatchable-function-entry=5 -Wl,-z,noseparate-code,-z,norelro \
		-o plugin.so
}

# The program, libc and the loader count too. The last copy comes after the first has gone.
test_too_many_modules() {
	begin
	build_plugin 0
	ulimit -v $((2000 * 1024)) -t 300
	MALLOC_ARENA_MAX=1 capture traced weft record -P plugin@copy ./extremes modules 16400 plugin.so
	expect_status traced 0
	expect_text traced.out <<<'done'
	expect_text traced.err <<<'weft: a process has more than 16,384 modules: the rest are not traced'
	capture read expect_calls 'plugin=16381 load_copy=16400'
	expect_status read 0
	expect_same traced.err read.err
}

# Each copy has 10,001. Of 16,777,215 numbers, the program's own functions take some dozens.
test_too_many_functions() {
	(($(awk '$1 == "MemAvailable:" { print $2 }' /proc/meminfo) > 14 << 20)) ||
		skip "it needs 14 GB of memory"
	begin
	build_plugin 10000
	ulimit -v $((16 << 20)) -t 900
	capture traced weft record -P .@copy ./extremes modules 1680 plugin.so
	expect_status traced 0
	expect_text traced.out <<<'done'
	expect_match traced.err '^weft: 24[45].. functions could not be traced'
	expect_calls 'load_copy=1680 f1=1678 f10000=1677'
	weft info --skipped >skipped
	expect_match skipped 'the recording has too many functions'
}

returned_calls() {
	od -An -td8 count | tr -d ' '
}

has_begun() {
	(($(returned_calls)))
}

# Sets VICTIMS to the processes of one kind, or to none if they do not exist yet.
find_victims() {
	local drainer
	drainer=$(pgrep -P "$2") || true
	case $1 in
	front) VICTIMS=$2 ;;
	drainer) VICTIMS=$drainer ;;
	recorder) VICTIMS="$2 $drainer" ;;
	target) VICTIMS=$([[ ! $drainer ]] || pgrep -P "$drainer") || true ;;
	esac
	[[ $VICTIMS ]] || has_ended "$2"
}

# Half of the moments fall into the start of the recording, and the rest among the calls.
kill_once() {
	local kind=$1 wanted=4000000 front traced returned
	head -c 8 /dev/zero >count
	(exec_recorder ../extremes count $wanted ../count) >record.out 2>record.err &
	front=$!
	if ((RANDOM % 2)); then
		await has_begun
		sleep "0.$(printf %03d $((RANDOM % 100)))"
	else
		sleep "0.$(printf %04d $((RANDOM % 150)))"
	fi
	until find_victims "$kind" $front; do :; done
	# shellcheck disable=SC2086
	kill -KILL $VICTIMS 2>/dev/null || true
	wait $front 2>/dev/null || true
	expect_nothing_left

	returned=$(returned_calls)
	[[ $kind == target ]] || ((returned == 0 || returned == wanted)) ||
		fail "the program stopped with its $kind, after $returned calls"
	[[ -e weft.data ]] || return 0
	traced=$(calls_of mix 2>read.err)
	echo "$kind: $traced of $returned calls"
	expect_that "the calls" "$traced <= $returned + 1"
	if [[ $kind == target ]]; then
		expect_that "the calls" "$traced >= $returned"
	elif ((traced < returned)); then
		expect_match read.err '^weft: '
	fi
}

kill_often() {
	begin
	RANDOM=${SOAK_SEED:-1}
	for ((round = 0; round < KILLS_OF_EACH_KIND; round++)); do
		kill_once "$1"
	done
}

test_target_killed() {
	kill_often target
}

test_front_killed() {
	kill_often front
}

test_drainer_killed() {
	kill_often drainer
}

test_recorder_killed() {
	kill_often recorder
}
