# shellcheck shell=bash
# --sample finds whole stacks without frame pointers, and every view tells samples from calls.

FIRST='^_start;.*;main'
THREAD='^[^;]*(clone|libc)[^;]*;[^;]*;in_thread'

# Deep stacks are kept few enough to fit in the ring, however late the recorder runs.
sample() {
	needs_uprobes
	weft record --sample=1000 "$@"
}

# stacks FUNCTION [OPTION...] prints each way to FUNCTION, outermost first, with semicolons between.
stacks() {
	weft graph -f none "$@" |
		awk '/^ backtrace/ { way = "" }
			/^   \[[0-9]+\] / { sub(/^   [^ ]* /, ""); sub(/ \(0x[0-9a-f]+\)$/, ""); way = way ";" $0 }
			/^$/ && way { print substr(way, 2); way = "" }'
}

# expect_stacks FUNCTION REGEX...: each way to FUNCTION fits one of them, and each of them one way.
expect_stacks() {
	local pattern
	stacks "$1" >ways
	for pattern in "${@:2}"; do
		expect_match ways "$pattern;[^;]*$"
	done
	grep -vE "$(IFS='|' && echo "(${*:2});[^;]*$")" ways >strays || true
	expect_no_match strays .
}

# samples_of FUNCTION [OPTION...]
samples_of() {
	weft report -f samples "${@:2}" | awk -v name="$1" '$2 == name { count = $1 } END { print count + 0 }'
}

has_samples() {
	(($(samples_of "$1") > 0))
}

# Sets TAKEN, CUT and LOST.
read_counts() {
	read -r TAKEN _ CUT _ LOST _ < <(weft info | sed -n 's/^# samples *: //p')
}

expect_whole() {
	read_counts
	expect_that "whole stacks among $TAKEN" "TAKEN >= 10 && CUT * 100 <= TAKEN + 100"
}

test_frames_of_every_kind() {
	build spinner
	sample ./spinner plain deep sparse aligned thread deep_thread forked signalled alternate coroutine
	expect_stacks burn "$FIRST;plain" "$FIRST;deep(;descend){301}" "$FIRST;sparse" \
		"$FIRST;aligned;realign" "$THREAD;plain" "$THREAD;deep(;descend){301}" "$FIRST;forked" \
		"$FIRST;signalled;.*;\[signal\];handler" "$FIRST;alternate;.*;\[signal\];handler" \
		'^[^;[]*;in_coroutine'
	expect_whole
}

test_stubs_prologues_and_the_vdso() {
	build spinner -fno-pie -no-pie
	sample --sample=5000 ./spinner calls{,,,,,,,,,,,} vdso
	expect_stacks brief "$FIRST;calls"
	expect_stacks strlen@spinner "$FIRST;calls;brief"
	stacks '.@[vdso]' >ways
	expect_match ways "$FIRST;vdso;"
	expect_whole
}

test_kernel_frames() {
	build spinner
	sample ./spinner kernel
	stacks vfs_read >ways
	expect_match ways "$FIRST;kernel;[_a-z]*read;.*sys_read;"
	expect_that 'samples in the kernel' "$(samples_of vfs_read --kernel-only) > 0"
	expect_equal 'main among those' "$(samples_of main --kernel-only)" 0
}

build_libraries() {
	local name
	for name in first second; do
		gcc -O2 -shared -fPIC -DLIBRARY=$name "$ROOT/tests/programs/spinner.c" -o $name.so
	done
}

test_libraries_and_execs() {
	build spinner
	build_libraries
	sample sh -c './spinner libraries exec_from_thread; exit 3' || echo $? >status
	expect_equal status "$(<status)" 3
	expect_stacks burn "$FIRST;libraries;(run_library;)?first" \
		"$FIRST;libraries;(run_library;)?second" "$FIRST;plain"
}

test_static_and_stripped() {
	local address
	build spinner -static -DSTATIC
	sample ./spinner signalled thread
	expect_stacks burn "$FIRST;signalled;.*;\[signal\];handler" "$THREAD;plain"
	address=$(nm spinner | awk '$3 == "burn" { sub(/^0+/, "", $1); print $1 }')
	mkdir symbols
	cp spinner symbols/
	strip spinner
	sample ./spinner plain
	expect_that 'unnamed samples' "$(samples_of "spinner+0x$address") > 0"
	expect_that 'named samples' "$(samples_of burn --with-syms symbols) > 0"
	expect_whole
}

test_without_unwind_tables() {
	build spinner -fno-asynchronous-unwind-tables
	sample ./spinner plain
	expect_stacks burn "$FIRST;plain"
	build spinner -g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
	sample ./spinner thrice
	stacks burn >ways
	expect_match ways "$FIRST;thrice;burn"
}

test_go() {
	needs go
	GOCACHE=$SCRATCH/go-cache CGO_ENABLED=0 go build -ldflags='-s -w' -o program \
		"$ROOT/tests/programs/spinning_goroutine.go"
	sample --sample=700 ./program
	expect_stacks main.burn '^runtime.goexit;[^;]*;main.work(;main.descend){101}'
	expect_stacks time.now '^runtime.goexit;[^;]*;main.work(;main.descend){101}(;time.Now)?'
	expect_whole
}

test_rust() {
	needs rustc
	rustc -O "$ROOT/tests/programs/spinning_thread.rs" -o program
	sample ./program
	expect_stacks spinning_thread::burn '^[^;]*(clone|libc).*thread_start.*'
}

test_debian_programs() {
	needs /usr/bin/python3.11 perl
	cat >script <<-'END'
		f() { if (($1)); then f $(($1 - 1)); else for ((i = 0; i < 10000; i++)); do :; done; fi; }
		f 100
		perl -e 'sub f { $_[0] ? (sort { f($_[0] - 1) } 1, 2) : map { $_ } 1 .. 300000; 0 } @x = f(50)'
		/usr/bin/python3.11 -c 'f = lambda n: sum(map(f, [n - 1])) if n else sum(range(2000000))
		f(300)'
	END
	sample --sample=400 bash script
	expect_whole
	expect_stacks Perl_runops_standard '^[^;[]*;[^;]*;[^;]*;main;.*'
	expect_equal 'names are lost' "$(samples_of '[unknown]')" 0
}

# start_waiting COMMAND... sets TARGET to a spinner that waits for a line on the descriptor 3.
start_waiting() {
	mkfifo line
	"$@" <line >said &
	TARGET=$!
	at_exit kill -KILL $TARGET
	exec 3>line
	await grep -q ready said
}

# sample_attached [FUNCTION]. With a FUNCTION, the target pauses again until that has samples.
sample_attached() {
	local front
	"$WEFT" record --sample=2000 -p "$TARGET" 2>weft.err 3>&- &
	front=$!
	await grep -q "sampling $TARGET" weft.err
	echo >&3
	[[ ! ${1-} ]] || { await has_samples "$1" && echo >&3; }
	wait $front
	wait "$TARGET"
}

test_attached_to_a_deleted_file() {
	needs_uprobes
	build spinner
	start_waiting ./spinner old_thread thread forked
	rm spinner
	sample_attached
	expect_stacks burn "$THREAD;after_line" "$THREAD;plain" "$FIRST;forked"
}

test_attached_across_namespaces() {
	needs_uprobes
	unshare --mount true || skip "it needs a mount namespace"
	build spinner
	build_libraries
	mkdir private
	start_waiting unshare --mount sh -c 'mount -t tmpfs none private && cp spinner *.so private &&
		cd private && exec ./spinner old_thread libraries await_line'
	sample_attached second
	expect_stacks burn "$THREAD;after_line" "$FIRST;libraries;(run_library;)?(first|second)"
}

test_without_root() {
	needs_unprivileged_perf
	build spinner
	capture run unprivileged "$WEFT" record --sample=500 ./spinner thrice deep thread signalled
	expect_status run 0
	expect_stacks burn "$FIRST;thrice" '^\[cut\](;descend){50,70}' "$THREAD;plain" \
		"$FIRST;signalled;.*;\[signal\];handler"
	read_counts
	expect_equal 'the samples under [cut]' "$(samples_of '[cut]')" "$CUT"
	expect_match run.err "$CUT of $TAKEN stacks are under \[cut\].*run as root"
}

# lose_samples [OPTION...] samples a program while the recorder is stopped. Sets JOB and DRAINER.
lose_samples() {
	needs_unprivileged_perf
	build spinner
	start_waiting unprivileged ./spinner old_thread thrice old_thread plain
	TARGET=$(descendants "$TARGET" | tail -n 1 | grep . || echo "$TARGET")
	unprivileged "$WEFT" record --sample=5000 -p "$TARGET" "$@" 2>weft.err 3>&- &
	JOB=$!
	await grep -q "sampling $TARGET" weft.err
	DRAINER=$(descendants $JOB | tail -n 1)
	at_exit kill -CONT "$DRAINER"
	kill -STOP "$DRAINER"
	echo >&3
	await awk 'END { exit NR < 2 }' said
	kill -CONT "$DRAINER"
}

test_lost_samples_are_counted() {
	lose_samples
	await has_samples burn
	echo >&3
	wait "$JOB"
	read_counts
	expect_that 'lost samples' "LOST > 0"
	capture shown weft report
	expect_match shown.err "at least $LOST samples were dropped"
}

test_setuid_programs_leave_a_gap() {
	needs_root
	needs_unprivileged_perf
	build spinner
	chown 65533 spinner
	chmod u+s spinner
	[[ $(findmnt -no options -T .) != *nosuid* ]] || skip "this folder is mounted nosuid"
	mkfifo line
	unprivileged "$WEFT" record --sample ./spinner await_line <line >said 2>weft.err &
	exec 3>line
	await sh -c "'$WEFT' report 2>&1 | grep -q 'is setuid.*is not sampled'"
	echo >&3
	wait $!
}

test_snapshots_hold_the_latest_samples() {
	local front
	needs_uprobes
	build spinner
	mkfifo line
	"$WEFT" record --sample=1000 --flight=1M ./spinner thrice await_line <line >said 2>weft.err &
	front=$!
	exec 3>line
	await grep -q ready said
	kill -USR2 $front
	await grep -q 'snapshot was taken' weft.err
	expect_that 'samples in the snapshot' \
		"$(samples_of burn -d "$(awk '/snapshot was taken/ { print $NF }' weft.err)") > 0"
	echo >&3
	wait $front
}

test_a_snapshot_has_the_notes_of_its_moment() {
	local front
	needs_uprobes
	build spinner
	mkfifo line
	"$WEFT" record --sample=1 --flight=1M ./spinner await_line <line >said 2>weft.err &
	front=$!
	exec 3>line
	await grep -q ready said
	kill -USR2 $front
	await test -e weft.data.1
	capture shown weft report -d weft.data.1
	expect_match shown.err 'there are no samples'
	echo >&3
	wait $front
	expect_equal 'notes at the end' "$(weft report 2>&1 | grep -c 'no samples')" 1
}

test_a_snapshot_tells_of_lost_samples() {
	local front
	lose_samples --flight=1M
	front=$(($(ps -o ppid= -p "$DRAINER")))
	kill -USR2 $front
	await test -e weft.data.1
	capture shown weft report -d weft.data.1
	expect_match shown.err 'has fallen behind and dropped events'
	kill $front
	wait "$JOB"
}

test_views_count_samples() {
	local count
	build spinner
	sample ./spinner thrice thread
	read_counts
	count=$(samples_of burn)
	expect_equal 'the tasks together' \
		"$(weft report --task -f samples | awk '{ sum += $1 } END { print sum }')" "$TAKEN"
	expect_equal 'the functions together' \
		"$(weft report -f self-samples | awk '{ sum += $1 } END { print sum }')" "$TAKEN"
	expect_equal 'the time of burn' \
		"$(weft report -f total --format=csv | awk -F , '$2 == "burn" { print $1 }')" \
		$((count * 1000000))
	expect_equal 'burn under its callers' \
		$(($(samples_of burn -F thrice) + $(samples_of burn -F plain))) "$count"
	weft report >shown
	expect_match shown 'Total % +Self % +Samples +Function'
	weft graph burn >shown
	expect_match shown "\(SAMPLES\) FUNCTION"
	expect_match shown "% : \($count\) burn"
	weft replay >shown
	expect_match shown '^# Samples of 1.000 ms each'
	expect_equal 'the folded stacks together' \
		"$(weft dump --flame-graph | awk '{ sum += $NF } END { print sum }')" "$TAKEN"
	weft info >shown
	expect_match shown '^# sampling +: 1000 Hz'
}

test_time_without_samples_is_told() {
	needs_uprobes
	build spinner
	# shellcheck disable=SC2016
	capture run weft record --sample=200 sh -c './spinner thrice; for i in $(seq 300); do ./spinner; done'
	expect_match run.err '[0-9]+% of the CPU time has no samples'
}

test_filters_while_recording() {
	build spinner
	sample -F thrice -D 2 ./spinner plain thrice
	expect_stacks burn '^thrice'
	expect_equal functions "$(weft report -f none | grep -cE 'main|plain|clock_gettime')" 0
}

test_refusals() {
	local option
	for option in -P. -a -k -t1ms -Tmain@trace --engine=uprobe --keep-pid --slow=main@1ms; do
		expect_refusal "${option:0:2}.* does not go with --sample" record --sample "$option" true
	done
	expect_refusal 'from 1 to 10000' record --sample=0 true
	expect_refusal 'from 1 to 10000' record --sample=10001 true
	expect_refusal '--sample=999' record --sample 999 true
	build spinner
	weft record -d calls.data ./spinner
	sample ./spinner plain
	for option in -fcall -fp99 -stotal-max --avg-self --histogram=burn -t1ms --slow=burn@1ms; do
		expect_refusal 'holds samples' report "$option"
	done
	expect_refusal 'holds samples' replay --slowest=1 -F burn
	expect_refusal 'cannot compare samples' report --diff calls.data
	expect_refusal "unknown field 'samples'" report -f samples -d calls.data
	capture idle sample --sample=1 true
	expect_match idle.err 'there are no samples'
}
