# shellcheck shell=bash
# -E: the kernel's tracepoints and SDT probes.

marks() {
	tree "$@" 2>/dev/null | sed -n 's|^ */\* \(.*\) \*/$|\1|p'
}

test_tracepoints_have_their_fields() {
	needs_root
	build visits
	weft record -E sched:sched_switch@kernel -E 'syscalls:sys_exit_(close|getpgid)@kernel' \
		-E sched:sched_waking@kernel ./visits
	marks -F ask >asked
	expect_match asked '^syscalls:sys_exit_close \(0xfffffffffffffff7\)$'
	marks -F listen_once >listened
	expect_match listened '^sched:sched_switch \(prev_comm=visits .* prev_state=S ==> next_comm='
	marks -F speak >spoken
	expect_equal wakings "$(grep -c '^sched:sched_waking (comm=visits ' spoken)" 1
	expect_equal "the child's" "$(marks -F child | grep -c getpgid)" 1
	expect_equal "with --no-event" "$(marks --no-event)" ""
}

test_sdt_arguments() {
	local options
	needs_root
	for options in '-O2' '-O0 -pg' '-O2 -no-pie' '-O2 -static'; do
		# shellcheck disable=SC2086
		build probes $options 2>/dev/null
		capture traced weft record -E 'shop:(open|sale|stock)' ./probes
		expect_status traced 0
		expect_text traced.out </dev/null
		marks >fired
		expect_text fired <<-END
			shop:open
			shop:sale (arg1=-3 arg2=200 arg3=-7 arg4=42)
			shop:stock (arg1=9 arg2=2.500000)
			shop:open
			shop:sale (arg1=4 arg2=1 arg3=9 arg4=42)
			shop:stock (arg1=9 arg2=2.500000)
		END
		expect_equal "under sell" "$(marks -F sell | wc -l)" 4
	done
}

test_sdt_semaphores() {
	needs_root
	build probes
	capture traced weft record -E shop:costly ./probes
	expect_equal "the output" "$(uniq -c traced.out | xargs)" '2 somebody listens'
	expect_equal "the events" "$(marks | xargs)" 'shop:costly shop:costly'
	expect_equal "the output untraced" "$(./probes)" ''
}

test_sdt_in_libraries() {
	needs_root
	build probes -DLIBRARY -shared -fPIC
	mv probes libplugin.so
	build probes
	weft record -E plugin:hello@./libplugin.so ./probes ./libplugin.so
	expect_equal "opened" "$(marks)" 'plugin:hello (arg1=5)'
	build probes -Wl,--no-as-needed,-rpath,"$PWD" -L. -lplugin
	weft record -E plugin:hello ./probes ./libplugin.so
	expect_equal "linked" "$(marks)" 'plugin:hello (arg1=5)'
}

test_list_event() {
	needs_root
	build probes
	weft --list-event ./probes >listed
	expect_match listed '^\[kernel event\] sched:sched_switch$'
	grep shop listed >own
	expect_text own <<-END
		[SDT event] shop:costly
		[SDT event] shop:open
		[SDT event] shop:sale
		[SDT event] shop:stock
	END
}

test_what_is_missing_is_named() {
	needs_root
	build probes
	capture typo weft record -E shop:sael -E sched:sched_swich@kernel ./probes
	expect_match typo.err 'shop:sale'
	expect_match typo.err 'sched:sched_switch'
	expect_refusal 'at most 256' record -E .@kernel ./probes
	capture refused unprivileged "$WEFT" record -d other.data -E shop:sale ./probes
	expect_status refused 1
	expect_match refused.err '^weft: cannot trace the events of -E: .*run as root$'
	capture listed as_nobody "$WEFT" --list-event ./probes
	expect_match listed.out 'shop:sale'
	expect_match listed.err 'not listed: .*run as root'
}
