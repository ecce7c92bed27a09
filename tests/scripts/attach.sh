# shellcheck shell=bash
# weft attaches to a running process, records it exactly, and leaves it as it was.

# Whether a ping leaves a call of $1 in the trace, which it does once the probes are in place.
ping_shows() {
	order ping
	(($(calls_of "$1" "${@:2}") > 0))
}

test_threads_old_and_new() {
	start_target
	order mix 7
	attach
	order mix 1000
	order old 200
	order thread 30
	detach
	expect_calls 'obey=3 churn=3 mix=1230 main=0'
	expect_calls mix=200 -F old_thread_work
	expect_calls mix=30 -F later_thread
	expect_no_match said interrupted
}

test_live_shows_the_chosen_functions() {
	start_target
	COMMAND=live attach -P '^(obey|mix)$' -f none --no-libcall --no-event
	order mix 2
	detach
	expect_text weft.out <<-END
		obey() {
		  mix();
		  mix();
		} /* obey */
	END
}

test_arguments_and_results() {
	start_target
	attach -P '^(obey|mix)$' -A obey@arg1/s,arg2/s -A mix@arg1/u32 -R mix@retval/u32 --no-libcall \
		--no-event
	order mix 2
	detach
	tree --no-comment >shown
	expect_text shown <<-END
		obey("mix", "2") {
		  mix(2) = 2000013;
		  mix(2000013) = 2859207406;
		}
	END
}

test_duration_ends_it() {
	start_target
	weft -p "$TARGET" --duration 50ms >/dev/null
	weft record -p "$TARGET" --duration 50ms
	weft info >shown
	expect_match shown 'exe image.*obedient'
	order mix 1
}

test_a_process_that_calls_nothing() {
	start_target
	attach
	detach
	expect_match weft.err 'no traced function was called'
	attach
	order mix 1
	detach
	expect_no_match weft.err 'no traced function'
}

test_exit_of_the_target_ends_it() {
	start_target
	attach
	order mix 5
	echo "exit 3" >&3
	wait "$FRONT"
	expect_calls 'mix=5 exit=1'
	wait "$TARGET" || expect_equal "the target's status" $? 3
}

test_child_and_exec_are_followed_with_a_gap() {
	local child
	start_target
	attach
	order fork
	child=$(awk '$1 == "child" { print $2 }' said)
	await ping_shows ping --tid "$child"
	order mix 40
	echo "exec 0" >&3
	await has_said ^pid 2
	until (($(calls_of churn --tid "$child") > 1)); do
		order mix 0
		((SECONDS < 60)) || fail "the new image is not traced"
	done
	order mix 2
	detach
	expect_calls mix=42 --tid "$child"
	weft report 2>gaps >/dev/null
	expect_match gaps 'after its fork'
	expect_match gaps 'after it was executed'
}

test_workers_that_are_older() {
	start_target
	order fork
	TARGET=$STARTER
	attach -k
	order mix 9
	order thread 0
	detach
	expect_calls 'mix=9 sys_clone3>=1' --tid "$(awk '$1 == "child" { print $2 }' said)"
}

test_library_that_is_opened_later() {
	build obedient -DLIBRARY -shared -fPIC
	mv obedient libplugin.so
	start_target
	attach -P obey -P .@libplugin
	order open "$PWD/libplugin.so"
	await ping_shows lib_step -F obey
	detach
	expect_match weft.err 'libplugin.so got its probes a moment after'
}

test_binary_that_was_replaced() {
	start_target
	rm obedient
	cp /bin/true obedient
	attach
	order mix 11
	detach
	expect_calls mix=11
}

test_target_in_a_container() {
	unshare -mpf true || skip "namespaces are not allowed here"
	build obedient
	mkdir inside
	start_target unshare -mpf --kill-child --mount-proc sh -c \
		'mount -t tmpfs none inside && cp obedient inside && exec inside/obedient'
	expect_match said '^pid 1$'
	attach
	order mix 11
	order thread 5
	detach
	expect_calls mix=11 --tid "$TARGET"
	expect_calls mix=5 -F later_thread
}

test_weft_in_a_pid_namespace() {
	needs_uprobes
	unshare -mpf true || skip "namespaces are not allowed here"
	build endless
	unshare -mpf --mount-proc "$WEFT" record --engine=uprobe sh -c './endless 50; ./endless 5'
	expect_calls mix=55
}

test_other_processes_get_no_probes() {
	local clean
	start_target
	clean=$(code_sum)
	attach
	expect_that "the target's code with probes" "$(code_sum) != $clean"
	printf 'sum 0\n' | ./obedient >other
	expect_match other "^sum $clean$"
	detach
	expect_equal "the code afterwards" "$(code_sum)" "$clean"
}

# The target is busy in functions with uretprobes when weft dies.
test_weft_killed() {
	local clean
	start_target
	clean=$(code_sum)
	attach --uretprobes=all --budget=off
	echo "mix 30000000" >&3
	await expect_calls_aside 'mix>=1'
	kill -KILL "$FRONT" "$DRAINER"
	await grep -q 'did mix' said
	await has_code_sum "$clean"
	expect_no_match said interrupted
}

test_an_interrupt_ends_a_long_attach() {
	local clean
	start_target env LD_PRELOAD='libstdc++.so.6 libsqlite3.so.0 libpython3.11.so.1.0 libdw.so.1' ./obedient
	clean=$(code_sum)
	env --default-signal=INT "$WEFT" record -p "$TARGET" -P . -P .@lib 2>weft.err 3>&- &
	FRONT=$!
	await pgrep -P $FRONT
	detach
	expect_match weft.err 'ended while weft was attaching'
	has_code_sum "$clean" || fail "probes are left"
}

test_drops_are_counted_where_they_happened() {
	local lost calls=$(($(nproc) < 8 ? $(nproc) * 400000 : 3200000)) # more than the ring holds
	start_target
	attach -P '^(obey|churn|mix|ping)$' --no-libcall --no-event
	kill -STOP "$DRAINER"
	order mix $calls
	kill -CONT "$DRAINER"
	await ping_shows ping
	order thread 10
	detach
	lost=$(sed -n 's/^weft: \([0-9]*\) events were dropped.*/\1/p' weft.err)
	expect_that "the drops and the calls" "$lost > 0 && $lost + $(calls_of mix) >= $calls + 10"
	expect_that "the drops and the calls" "$lost + $(calls_of mix) <= $calls + 3000"
	tree -N mix >shown
	expect_match shown '[Ll]ost|LOST'
	expect_equal "ping's depth" "$(grep -m 1 ping shown)" '  ping();'
}

test_process_that_is_patched_is_refused() {
	build obedient
	start_target "$WEFT" record -d outer.data ./obedient
	expect_refusal 'code in memory is not that of its file' record -p "$TARGET"
	order mix 3
}

test_refusals() {
	expect_refusal 'no such process' record -p 2147483647
	expect_refusal 'takes no program' record -p $$ true
	[[ ! -e weft.data ]] || fail "a trace was left"
}

test_missing_privileges_are_named() {
	start_target
	chmod 777 .
	without() {
		capture refused setpriv --bounding-set="$1" --inh-caps=-all "$WEFT" record "${@:2}"
		expect_status refused 1
		expect_equal "the lines" "$(wc -l <refused.err)" 1
	}
	without -all -p "$TARGET" --engine=uprobe
	expect_match refused.err "^weft: cannot attach to $TARGET: .*CAP_BPF and CAP_PERFMON; run as root"
	without -sys_admin,-perfmon --engine=uprobe true
	expect_match refused.err 'needs CAP_PERFMON;'
	build endless -static
	without -all ./endless 1
	expect_match refused.err 'statically linked.*uprobes.*CAP_BPF'
	expect_text refused.out </dev/null
}

test_capabilities_suffice() {
	start_target setpriv --bounding-set=-all ./obedient
	cat >limited <<-END
		#!/bin/sh
		exec setpriv --bounding-set=-all,+bpf,+perfmon "$WEFT" "\$@"
	END
	chmod +x limited
	WEFT=./limited attach
	order mix 6
	detach
	expect_calls mix=6
}

# Debian's 6.1 has a link for each probe, and its 6.12 multi links.
in_kernel() {
	build obedient
	build endless -static
	in_guest "$1" <<-'END'
		rm /weft/libweft.so
		mkfifo orders
		./obedient <orders >said &
		target=$!
		exec 3>orders
		until grep -q ^pid said; do sleep 0.1; done
		/weft/weft record -v -p $target -P '^(old_thread_work|churn|mix)$' --no-libcall 2>weft.err 3>&- &
		until grep -q 'attached to\|cannot' weft.err; do sleep 0.1; done
		for line in 'mix 100' 'old 20' 'thread 3'; do
			echo "$line" >&3
			until grep -q "did $line" said; do sleep 0.1; done
		done
		echo 'exit 0' >&3
		wait
		/weft/weft record -d launched.data -P '^(churn|mix)$' -a --engine=uprobe \
			sh -c './endless 50; ./endless 5' 2>launched.err
	END
	expect_match weft.err "uprobes get $2"
	expect_calls 'churn=3 mix=123'
	expect_calls mix=20 -F old_thread_work
	expect_calls mix=55 -d launched.data
	tree -d launched.data >shown
	expect_match shown 'mix\(1\) = 1000010;'
}

test_linux_6_1() {
	in_kernel 6.1 'a link each'
}

test_linux_6_12() {
	in_kernel 6.12 'multi links'
}
