# shellcheck shell=bash
# Whatever happens to the recorder or the disk, the program runs on and the trace opens.

# Starts recording a program that does what `drive` says. Sets FRONT, the process that the user
# started; TARGET, the program; and DRAINERS, weft's other processes.
start_driven() {
	build driven -pg
	mkfifo commands
	"$WEFT" record ./driven <commands >said 2>weft.err &
	FRONT=$!
	exec 3>commands
	await grep -q ^pid said
	TARGET=$(awk '{ print $2 }' said)
	mapfile -t DRAINERS < <(descendants "$FRONT" | grep -vx "$TARGET")
	expect_that "the number of drainers" "${#DRAINERS[@]} > 0"
}

drive() {
	echo "$1" >&3
	await grep -qx "did $1" said
}

has_calls() {
	[[ $(calls_of mix) == "$1" ]]
}

end_driven() {
	local process
	echo "exit 5" >&3
	for process in "$TARGET" "$FRONT" "${DRAINERS[@]}"; do
		await has_ended "$process"
	done
}

# survive SIGNAL PROCESS...: the program goes on, through more calls than any buffer holds, and
# the calls from before the signal are in the trace.
survive() {
	drive 1000
	await has_calls 1000
	kill "-$1" "${@:2}"
	drive 5000000
	end_driven
	expect_calls 'main=1 mix>=1000'
}

test_front_killed() {
	start_driven
	survive KILL "$FRONT"
}

test_drainer_killed() {
	start_driven
	survive KILL "${DRAINERS[@]}"
	expect_match weft.err '^weft: '
}

test_both_killed() {
	start_driven
	survive KILL "$FRONT" "${DRAINERS[@]}"
	capture read weft report
	expect_match read.err '^weft: '
}

test_drainer_killed_while_the_program_waits_for_it() {
	start_driven
	kill -STOP "${DRAINERS[@]}"
	echo 20000000 >&3
	await is_in_state "$TARGET" S
	kill -KILL "${DRAINERS[@]}"
	drive 1
	end_driven
}

test_stalled_drainer_loses_nothing_in_silence() {
	start_driven
	kill -STOP "${DRAINERS[@]}"
	at_exit kill -CONT "${DRAINERS[@]}"
	drive 20000000
	kill -CONT "${DRAINERS[@]}"
	end_driven
	capture read weft report
	has_calls 20000000 || expect_match read.err '^weft: .*(lost|dropped|missing)'
}

test_sigterm_finishes_the_file() {
	start_driven
	drive 1000
	kill -TERM "$FRONT"
	await has_ended "$FRONT"
	await zstd -t weft.data
	expect_calls 'main=1 mix=1000'
}

test_sigterm_to_the_drainer_finishes_the_file() {
	start_driven
	survive TERM "${DRAINERS[@]}"
	zstd -qt weft.data
}

test_program_killed_from_outside() {
	local status=0
	start_driven
	drive 123456
	kill -KILL "$TARGET"
	wait "$FRONT" || status=$?
	expect_equal "the status" $status 137
	expect_calls 'main=1 mix=123456'
}

test_replay_shows_the_stack_open_at_a_kill() {
	gcc -O2 -pg "$ROOT/tests/scenarios/die_sigkill.c" -o dies
	capture traced weft record --no-libcall ./dies
	tree -N mix >shown
	expect_match shown '^    last_words\(\)'
	grep -E '^\[[0-9]+\]' shown >open
	expect_text open <<-END
		[2] last_words
		[1] finish
		[0] main
	END
}

test_reading_while_it_is_written() {
	start_driven
	drive 1000
	await has_calls 1000
	drive 300000
	await has_calls 301000
	tree --no-libcall -N mix >shown
	expect_match shown '^  churn\(\)'
	weft graph >shown
	expect_match shown '\(301000\) mix'
	end_driven
	expect_calls 'mix=301000 churn=2'
}

test_nothing_in_dev_shm() {
	start_driven
	drive 1000
	for process in "$TARGET" "$FRONT" "${DRAINERS[@]}"; do
		cat "/proc/$process/maps"
		readlink "/proc/$process/fd/"* || true
	done >held
	expect_match held libweft
	expect_no_match held '/dev/shm|/SYSV'
	end_driven
}

# The recorder stopped early and said so, the program did not notice, and the trace $1 is whole.
expect_stopped_early() {
	expect_unharmed
	expect_match traced.err "^weft: .*($2)"
	zstd -qt "$1"
	expect_calls 'main=1 mix>=1000' -d "$1"
	expect_that "the calls recorded" "$(calls_of mix -d "$1") < 20000000"
	capture read weft report -d "$1"
	expect_match read.err '^weft: '
}

prepare_long_run() {
	build endless -fpatchable-function-entry=5
	capture untraced ./endless 20000000
}

test_max_size() {
	prepare_long_run
	capture traced weft record --max-size 1M -P . ./endless 20000000
	expect_stopped_early weft.data 'max-size'
	expect_that "the size" "$(stat -c %s weft.data) <= 1 << 20"
}

test_another_gap_does_not_hide_an_early_stop() {
	build endless
	echo 'int main(void) { return 0; }' | gcc -static -x c - -o static
	capture traced weft record --max-size 100K -P .@endless sh -c './static; ./endless 2000000'
	capture read weft report
	expect_match read.err 'static was executed and is not traced'
	expect_match read.err 'weft.data stops early'
}

test_file_size_limit() {
	prepare_long_run
	capture traced prlimit --fsize=$((3 << 20)) "$WEFT" record -P . ./endless 20000000
	expect_unharmed
	expect_match traced.err '^weft: '
	expect_calls 'main=1 mix>=1000'
}

# on_small_disk SIZE SCRIPT runs the script with a tmpfs at disk/, and keeps the trace from there.
on_small_disk() {
	mkdir disk
	unshare -Urm mount -t tmpfs none disk || skip "a private mount namespace is not allowed here"
	capture traced unshare -Urm bash -c \
		"mount -t tmpfs -o size=$1 none disk; $2; status=\$?; cp disk/weft.data .; exit \$status"
}

test_disk_fills_up() {
	prepare_long_run
	on_small_disk 4m "$WEFT record -d disk/weft.data -P . ./endless 20000000"
	expect_stopped_early weft.data 'full|space'
	expect_that "the size" "$(stat -c %s weft.data) < 4 << 20"
}

test_disk_filled_by_someone_else() {
	build driven -pg
	cat >commands <<-END
		echo 1000
		until $WEFT report -d disk/weft.data 2>&1 | grep -q ' 1000  mix'; do sleep 0.02; done
		cat /dev/zero >disk/filler 2>/dev/null
		echo 20000000
	END
	on_small_disk 200m "bash commands | $WEFT record -d disk/weft.data ./driven"
	expect_status traced 0
	expect_match traced.out '^did 20000000$'
	expect_match traced.err '^weft: .*(full|space)'
	expect_calls 'main=1 mix>=1000'
}
