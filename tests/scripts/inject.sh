# shellcheck shell=bash
# weft brings libweft.so into a running process, records it exactly, and restores its code.

# shellcheck disable=SC2034
ENGINE=inproc

# record_briefly [OPTION...]
record_briefly() {
	"$WEFT" record -p "$TARGET" --engine=inproc --budget=off --duration 10ms "$@" 2>weft.err 3>&- ||
		fail "weft failed" "$(<weft.err)"
}

# Ends a target that checks itself.
expect_sound() {
	exec 3>&-
	wait "$STARTER" || fail "the target's status was $?"
	expect_match said '^sound$'
}

expect_untouched() {
	expect_no_match "/proc/$TARGET/maps" libweft
	order mix 1
	expect_no_match said interrupted
}

# Records 11 calls in the target, and 5 in a thread that it makes.
expect_recordable() {
	local clean
	clean=$(code_sum)
	attach --budget=off
	order mix 11
	order thread 5
	detach
	expect_calls mix=16
	has_code_sum "$clean" || fail "its code is not as it was"
	expect_no_match said interrupted
}

lacks_code_sum() {
	! has_code_sum "$1"
}

build_plugin() {
	build obedient -DLIBRARY -shared -fPIC
	mv obedient libplugin.so
}

test_threads_old_and_new() {
	local clean
	start_target
	clean=$(code_sum)
	attach --budget=off
	order mix 1000
	order old 200
	order thread 30
	! has_code_sum "$clean" || fail "nothing is patched"
	detach
	expect_calls 'obey=4 churn=3 mix=1230 main=0'
	expect_calls mix=200 -F old_thread_work
	expect_calls mix=30 -F later_thread
	has_code_sum "$clean" || fail "its code is not as it was"
	expect_no_match said interrupted
	order mix 5
}

test_each_recording_has_its_own_options() {
	start_target
	attach -P . -F churn -D 1 --no-event
	order mix 3
	order old 3
	detach
	expect_calls 'churn=2 mix=0 obey=0'
	attach -P '^(churn|mix)$' -a --no-libcall --no-event
	order mix 1
	detach
	tree >shown
	expect_match shown '^churn\(1\) \{'
	expect_match shown '^  mix\([0-9]+\) = '
	attach -P . -R fgets@retval/s -T 'churn@read=page-fault' --no-event
	order old 4
	detach
	expect_calls 'mix=4 obey=1'
	tree >shown
	expect_match shown 'diff:page-fault'
	expect_match shown 'fgets\(\) = "old 4'
}

test_builds_with_hooks() {
	local flag
	for flag in -pg -finstrument-functions; do
		build obedient $flag
		start_target
		expect_recordable
		exec 3>&-
		rm orders
	done
}

test_fork_exec_and_dlopen_that_come_later() {
	local clean
	build_plugin
	start_target
	clean=$(code_sum)
	attach -P . -P .@libplugin
	order open "$PWD/libplugin.so"
	order ping
	order fork
	order mix 7
	echo exec 0 >&3
	await has_said ^pid 2
	order mix 20
	detach
	expect_calls 'lib_step=1 mix=27'
	expect_no_match weft.err 'not traced'
	has_code_sum "$clean" || fail "the code of the new program is not restored"
	TARGET=$(descendants "$TARGET")
	expect_recordable
}

test_workers_that_are_older() {
	start_target
	order fork
	expect_recordable
}

test_a_worker_that_was_forked_in_a_signal_handler() {
	start_target
	order handler
	expect_recordable
}

test_a_worker_that_waits_on_a_plain_futex() {
	start_target
	order futex 1
	attach
	detach
	expect_no_match weft.err 'not traced'
}

test_the_traced_are_served_while_a_worker_is_awaited() {
	local clean
	build_plugin
	start_target
	order mutex 30
	clean=$(code_sum)
	env --default-signal=INT "$WEFT" record -p "$TARGET" --engine=inproc 2>weft.err 3>&- &
	FRONT=$!
	await lacks_code_sum "$clean"
	order open ./libplugin.so
	order mix 7
	expect_no_match weft.err 'attached to'
	detach
	expect_calls mix=7
	expect_match weft.err 'ended while weft was attaching'
	has_code_sum "$clean" || fail "its code is not as it was"
}

test_exit_of_the_target_ends_it() {
	start_target
	attach --budget=off
	order mix 9
	echo exit 3 >&3
	wait "$FRONT"
	expect_calls 'mix=9 exit=1'
}

test_threads_and_signal_frames_inside_a_patch() {
	[[ $(uname -m) == x86_64 ]] || skip "its program is in x86-64 assembly"
	build poised
	touch obedient
	start_target ./poised
	attach -P '^(spin|fetch)$'
	echo >&3
	await has_said '^did fetch' 1
	detach
	expect_calls 'fetch=1 spin=0'
	expect_sound
}

test_a_thread_that_lives_in_malloc() {
	build allocating
	touch obedient
	start_target ./allocating
	attach -P replace --no-libcall
	await expect_calls_aside 'replace>=1'
	detach
	kill "$TARGET"
	expect_sound
}

test_cycles_on_a_busy_server() {
	local cycle mappings
	count_mappings() { grep -c 'weft\| r-xp 00000000 00:00 0 *$' "/proc/$TARGET/maps"; }
	build crowded
	touch obedient
	start_target ./crowded 2
	record_briefly
	record_briefly -a
	mappings=$(count_mappings)
	for cycle in {1..4}; do
		record_briefly
		record_briefly -a
	done
	expect_equal "its mappings after $cycle more rounds" "$(count_mappings)" "$mappings"
	attach --budget=off
	await expect_calls_aside '__cxa_throw>=10 throw_late>=1'
	detach
	expect_sound
}

test_exceptions_of_gnu_libunwind_pass_stubs_that_are_left() {
	build crowded -Wl,--no-as-needed -l:libunwind.so.8
	touch obedient
	start_target ./crowded 0
	attach -P . --no-libcall
	await expect_calls_aside 'throw_late>=1'
	detach
	expect_sound
}

test_weft_killed() {
	local clean
	start_target
	clean=$(code_sum)
	attach
	kill -KILL "$FRONT"
	await has_code_sum "$clean"
	await has_ended "$DRAINER"
	attach
	kill -KILL "$DRAINER"
	wait "$FRONT" || true
	has_code_sum "$clean" || fail "the front has not restored the code"
	attach
	kill -STOP "$FRONT"
	kill -KILL "$DRAINER" "$FRONT"
	await has_ended "$DRAINER"
	order mix 100000
	! has_code_sum "$clean" || fail "who has restored the code?"
	attach -P mix
	order mix 4
	detach
	expect_calls 'mix=4 obey=0'
	has_code_sum "$clean" || fail "the next recording has not restored the code"
}

# strace kills the drainer at one call after another, from the first stop to the last patch.
test_weft_killed_while_it_holds_threads() {
	local call number
	needs strace
	build crowded
	touch obedient
	start_target ./crowded 1 patient
	for call in ptrace:{12,26,45,70,110,140} pwrite64:{14,24,34}; do
		number=${call#*:}
		strace -f -o /dev/null -e "trace=${call%:*}" -e "inject=${call%:*}:signal=KILL:when=$number" \
			"$WEFT" record -p "$TARGET" --engine=inproc --no-event --duration 1ms 2>>killed.err 3>&- || true
	done
	expect_match killed.err 'the recorder died'
	record_briefly
	expect_sound
}

test_a_stalled_recorder_costs_events_and_no_time() {
	start_target
	attach --budget=off
	kill -STOP "$DRAINER"
	order mix 1000000
	kill -CONT "$DRAINER"
	detach
	expect_match weft.err '[0-9]+ events were dropped'
}

test_memory_deny_write_execute() {
	local how
	needs_root
	build confined
	build_plugin
	for how in mdwe-filter mdwe; do
		./confined $how true || skip "this kernel does not have $how"
		start_target ./confined $how ./obedient
		expect_recordable
		attach -P .@libplugin
		order open "$PWD/libplugin.so"
		order ping
		detach
		expect_calls lib_step=1
		exec 3>&-
		rm orders
	done
}

test_a_filter_that_would_kill_it_is_refused() {
	needs_root
	build confined
	start_target ./confined socketpair ./obedient
	expect_refusal 'seccomp filter forbids socketpair' record -p "$TARGET" --engine=inproc
	expect_untouched
}

test_another_user_in_other_namespaces() {
	needs_root
	unshare -mnpf true || skip "namespaces are not allowed here"
	build_plugin
	build obedient
	chmod 755 .
	# shellcheck disable=SC2016
	start_target unshare -mnpf --kill-child --mount-proc sh -c 'mount -t tmpfs none /mnt &&
		cp obedient libplugin.so /mnt && mount -t tmpfs none "$0" &&
		exec setpriv --reuid=65534 --regid=65534 --clear-groups /mnt/obedient' "${WEFT%/*}"
	at_exit kill -KILL "$TARGET"
	expect_recordable
	attach -P .@libplugin
	order open /mnt/libplugin.so
	order ping
	detach
	expect_calls lib_step=1
}

test_is_chosen_where_bpf_is_not_allowed() {
	needs_root
	build confined
	start_target ./confined docker setpriv --bounding-set=-all ./obedient
	cat >limited <<-END
		#!/bin/sh
		exec ./confined docker setpriv --bounding-set=-all "$WEFT" "\$@"
	END
	chmod +x limited
	ENGINE=auto WEFT=./limited expect_recordable
	expect_match weft.err 'with [0-9]+ patches'
}

test_refusals() {
	local tracer
	needs strace
	start_target
	strace -o /dev/null -p "$(find "/proc/$TARGET/task" -mindepth 1 -maxdepth 1 -printf '%f\n' |
		grep -vx "$TARGET")" 2>strace.err 3>&- &
	tracer=$!
	await grep -q attached strace.err
	expect_refusal "strace \(pid $tracer\) is attached" record -p "$TARGET" --engine=inproc
	kill $tracer
	wait $tracer || true
	expect_untouched
	kill -STOP "$TARGET"
	await is_in_state "$TARGET" T
	expect_refusal 'it is stopped' record -p "$TARGET" --engine=inproc
	kill -CONT "$TARGET"
	[[ ! -e weft.data ]] || fail "a trace was left"
	attach
	expect_refusal 'recording it|recorded' record -d other.data -p "$TARGET" --engine=inproc
	detach
}

test_a_static_program_is_refused() {
	build driven -static
	touch obedient
	start_target ./driven
	expect_refusal 'statically linked; try --engine=uprobe' record -p "$TARGET" --engine=inproc
}

test_a_program_that_weft_has_started_is_refused() {
	start_target "$WEFT" record -d first.data ./obedient
	DRAINER=$(pgrep -P "$STARTER")
	kill -KILL "$DRAINER"
	await has_ended "$DRAINER"
	expect_refusal 'differs from its files' record -p "$TARGET" --engine=inproc --duration 1ms
	order mix 1
}
