# shellcheck shell=bash
# Opening and converting uftrace's folders, sound and damaged.

# record [OPTION...] ./varied ARGUMENT...
record() {
	needs uftrace
	build varied -pg -O0
	uftrace record "$@"
}

data_file() {
	echo "uftrace.data/$(sed -nE '1s/.* pid=([0-9]+) .*/\1/p' uftrace.data/task.txt).dat"
}

# overwrite FILE OFFSET BYTES, which are written as printf's %b takes them.
overwrite() {
	printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

test_is_the_default_only_without_a_trace() {
	record ./varied calls
	expect_calls 'outer=1 fib=9 values=0'
	weft record ./varied values
	expect_calls 'values=1'
	expect_calls 'outer=1 values=0' -d uftrace.data
}

test_convert() {
	record -a ./varied threads
	weft replay >folder.out
	weft convert
	weft convert uftrace.data/ named.data
	rm -r uftrace.data
	weft replay | expect_text folder.out
	weft replay -d named.data | expect_text folder.out
	expect_refusal 'cannot open uftrace.data' convert
}

test_convert_replaces_only_traces() {
	record ./varied calls
	echo precious >notes
	expect_refusal 'not a trace' convert uftrace.data notes
	expect_equal notes "$(<notes)" precious
	mkdir empty
	expect_refusal "not one of uftrace's" convert empty
	expect_refusal "not one of uftrace's" replay -d empty
	expect_equal "what is left" "$(echo weft.data*)" 'weft.data*'
	overwrite uftrace.data/info 8 '\x05'
	expect_refusal 'version 4' report
}

test_info() {
	record ./varied threads
	uftrace info >uftrace.out
	weft info | grep -vE 'number of events|outside functions' | expect_text uftrace.out
}

test_dlopen() {
	build varied -pg -O0 -shared -fPIC -DLIBRARY
	mv varied plugin.so
	record ./varied dlopen ./plugin.so
	tree -F plug_in --no-libcall --no-sched -f module | sed 's/^ *//' >got
	expect_text got <<-END
		#     MODULE NAME   FUNCTION
		varied | plug_in() {
		plugin.so |   plugged();
		varied | } /* plug_in */
	END
}

test_not_position_independent() {
	needs uftrace
	build varied -finstrument-functions -O0 -no-pie
	uftrace record ./varied calls
	expect_calls 'main=1 fib=9 usleep=1'
}

test_child_inherits_its_stack() {
	local events
	for events in --no-event --no-pager; do
		record "$events" ./varied exec
		tree --no-sched -N 'outer' -N inner -N '^(str|__|wait)' | grep -v linux: >got
		expect_match got '^  \} /\* split: unwound \*/'
		expect_match got '^\} /\* main: unwound \*/'
		expect_calls 'main=2 split=1 fork=1 execl=1 outer=2'
	done
}

test_longjmp() {
	record --no-event ./varied jump
	tree -F jump >got
	expect_text got <<-END
		jump() {
		  longjmp(); /* unwound */
		} /* jump: unwound */
	END
	expect_calls '_setjmp=1 leaf=4'
}

test_counters_and_watch_points() {
	record -T outer@read=proc/statm -T inner@read=page-fault -W cpu ./varied calls
	uftrace replay -f none | grep -E 'read:|diff:|watch:' >uftrace.out
	expect_match uftrace.out diff:page-fault
	tree | grep -E 'read:|diff:|watch:' | expect_text uftrace.out
}

test_tracing_switched_off() {
	record --no-event -T fib@trace_off -T usleep@trace_on ./varied calls
	capture got weft report
	expect_match got.err 'entries uftrace did not record'
	expect_calls 'nap=0 inner=2 main=1'
}

test_lost_records() {
	record --no-event ./varied calls
	# The fifth record, main's entry, is followed by one that says that 7 were lost.
	head -c 80 "$(data_file)" >patched
	printf '\0\0\0\0\0\0\0\0\x2a\0\x07\0\0\0\0\0' >>patched
	tail -c +$((80 + 1 + 7 * 16)) "$(data_file)" >>patched
	mv patched "$(data_file)"
	capture got weft replay
	expect_match got.out 'LOST 7 events'
	expect_match got.out '\} /\* main \*/'
}

test_truncated() {
	record --no-event ./varied calls
	truncate -s $((7 * 16 + 5)) "$(data_file)"
	capture got weft report -f call
	expect_status got 0
	expect_equal "lines on standard error" "$(wc -l <got.err)" 1
	expect_match got.err 'damaged: [0-9]+\.dat is cut short'
	expect_calls 'main=1 outer=1 inner=1 spin=0'
}

test_missing_files() {
	record -a ./varied values
	rm uftrace.data/varied.dbg
	capture got weft replay
	expect_match got.err 'values that do not fit'
	expect_calls 'scalars=2 leaf=5 munmap=1'
	rm uftrace.data/varied.sym
	capture got weft replay
	expect_match got.err 'no names'
	rm uftrace.data/task.txt
	mkfifo uftrace.data/task.txt
	capture got weft replay
	expect_match got.err 'damaged: task.txt is missing'
}

test_random_damage() {
	local round file files
	record -a -T outer@read=page-fault ./varied exec
	mv uftrace.data sound
	mapfile -t files < <(cd sound && ls -- *.dat task.txt info sid-* varied.*)
	RANDOM=${SEED-1}
	for ((round = 0; round < ${ROUNDS-60}; round++)); do
		cp -r sound uftrace.data
		file=uftrace.data/${files[RANDOM % ${#files[@]}]}
		for _ in 1 2 3; do
			overwrite "$file" $((RANDOM % ($(stat -c %s "$file") + 1))) \
				"$(printf '\\x%02x' $((RANDOM % 256)) $((RANDOM % 256)))"
		done
		((round % 4)) || truncate -s $((RANDOM % ($(stat -c %s "$file") + 1))) "$file"
		capture got weft replay
		expect_that "the status with $file damaged" "$(<got.status) <= 1"
		expect_no_match got.err 'cannot write'
		rm -r uftrace.data
	done
}
