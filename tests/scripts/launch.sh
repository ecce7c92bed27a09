# shellcheck shell=bash
# The program's input, output, arguments and status are its own. What cannot be entered is named.

test_exit_status() {
	local command
	for command in record live; do
		for status in 0 1 42 255; do
			capture traced weft $command sh -c "exit $status"
			expect_status traced $status
		done
		capture traced weft $command sh -c 'kill -TERM $$'
		expect_status traced 143
	done
}

test_standard_streams() {
	head -c 1000000 /dev/urandom >input
	capture traced weft record cat <input
	expect_same input traced.out
	capture traced weft record sh -c 'echo complaint >&2'
	expect_match traced.err '^complaint$'
	expect_text traced.out </dev/null
}

test_closed_streams_stay_closed() {
	build driven -pg
	weft record ./driven <&- >&- 2>&-
	expect_calls main=1
	weft record sh -c '! test -e /proc/$$/fd/0' <&-
}

test_reader_sees_the_end_when_the_program_closes_its_output() {
	mkfifo output go
	"$WEFT" record sh -c 'echo hello; exec >&- 3>&-; read -r line <go' >output 3>&1 &
	cat output >got
	echo >go
	wait $!
	echo hello | expect_text got
}

test_options_after_the_program_are_its_own() {
	capture traced weft record printf '[%s]' -d --help '' 'two words'
	expect_equal "the output" "$(<traced.out)" '[-d][--help][][two words]'
}

test_ignored_signals_stay_ignored() {
	trap '' HUP PIPE
	capture untraced grep '^Sig[BI]' /proc/self/status
	capture traced weft record grep '^Sig[BI]' /proc/self/status
	expect_unharmed
}

test_script_is_run_by_its_interpreter() {
	build endless -pg
	printf '#!/bin/sh\n./endless 5\n' >script
	chmod +x script
	weft record ./script >/dev/null
	expect_calls mix=5
}

test_as_an_ordinary_user() {
	((EUID == 0)) || skip "every other test already runs as one"
	build endless
	chmod 777 .
	as_nobody "$WEFT" record ./endless 100000 >/dev/null
	expect_calls mix=100000
}

test_missing_program() {
	: >not-executable
	expect_refusal ./absent record ./absent
	expect_refusal not-executable record ./not-executable
}

# weft names the cause $1. It either runs the rest as it is or not at all.
expect_cannot_enter() {
	capture traced "${@:2}"
	expect_match traced.err "^weft: .*($1)"
	[[ $(<traced.status) != 0 && ! -s traced.out ]] || expect_unharmed
}

test_program_in_the_current_folder() {
	build shape
	cp shape true
	weft record shape >/dev/null
	expect_calls main=1
	weft record true >printed
	expect_text printed </dev/null # PATH comes first
}

test_static_program() {
	for flag in -static -static-pie; do
		build endless $flag
		capture untraced ./endless 5
		expect_cannot_enter static weft record --engine=inproc ./endless 5
	done
}

test_static_program_by_exec() {
	build endless -static
	capture untraced ./endless 5
	capture traced weft record env ./endless 5
	expect_unharmed
	capture read weft report
	cat traced.err read.err >said
	expect_match said '^weft: .*(static|exec)'
}

test_exec_in_another_network_namespace_is_a_gap() {
	unshare -Un true || skip "a network namespace is not allowed here"
	build endless
	capture untraced ./endless 5
	capture traced weft record unshare -Un ./endless 5
	expect_unharmed
	capture read weft report
	expect_match read.err '^weft: .*executed is not traced.*namespace'
}

test_setuid_program() {
	((EUID == 0)) || skip "only root can make a program of another user's"
	cp /usr/bin/id .
	chmod u+s id
	chmod 777 .
	capture untraced as_nobody ./id -u
	[[ $(<untraced.out) == 0 ]] || skip "set-user-id programs have no effect here"
	expect_cannot_enter 'set-?u(ser-)?id|set-user-ID' as_nobody "$WEFT" record ./id -u
}

test_program_with_file_capabilities() {
	((EUID == 0)) || skip "only root can give a file capabilities"
	needs setcap
	cp /usr/bin/grep .
	chmod 777 .
	setcap cap_net_raw+p grep || skip "files cannot have capabilities here"
	capture untraced as_nobody ./grep CapPrm /proc/self/status
	[[ $(<untraced.out) == *2000 ]] || skip "file capabilities have no effect here"
	expect_cannot_enter 'file capabilities' as_nobody "$WEFT" record ./grep CapPrm /proc/self/status
}

test_go_program() {
	build endless
	objcopy --add-section .go.buildinfo=/dev/null endless
	capture untraced ./endless 5
	expect_cannot_enter 'Go program' weft record --engine=inproc ./endless 5
}

test_program_run_by_the_loader() {
	build endless
	weft record -d direct.data ./endless 5
	weft record "$(readelf -p .interp endless | grep -o '/.*')" ./endless 5
	calls -d direct.data >wanted
	calls >got
	expect_match got '^main'
	expect_same wanted got
}

test_ldd_lists_the_same() {
	needs ldd
	ldd /bin/ls | cut -d '(' -f 1 >untraced
	weft record ldd /bin/ls | cut -d '(' -f 1 >traced
	expect_same untraced traced
}

test_other_architecture() {
	local riscv='\363' machine_offset=18
	build endless
	printf %b "$riscv" | dd of=endless bs=1 seek=$machine_offset conv=notrunc status=none
	expect_refusal 'architecture|RISC|machine' record ./endless 5
}

test_pattern_that_matches_nothing() {
	build endless
	capture traced weft record -P chrun ./endless 5
	expect_match traced.err '^weft: .*chrun.*churn'
	weft record ./endless 5 >/dev/null
	capture read weft replay -F chrun
	expect_match read.err '^weft: .*chrun.*churn'
}

test_bad_options() {
	expect_refusal no-such-option record --no-such-option true
	expect_refusal '-D|depth' record -D many true
	expect_refusal '-t|time' record -t soon true
	expect_refusal '\(' record -F 'open(' true
}
