# shellcheck shell=bash
# weft tui, through a real terminal.

# shellcheck source=tests/terminal.sh
source "$ROOT/tests/terminal.sh"

start_tui() {
	open_terminal
	enter "LC_ALL=C.UTF-8 weft tui $*"
	await is_idle
}

is_idle() {
	shows '^weft [a-z ]+: ' && ! grep -qE '^weft .*[0-9]% \| ' screen
}

record_shape() {
	build shape -pg -DNAP_MS=2
	weft record --no-libcall "$@" ./shape >/dev/null
}

press() {
	term send-keys "$@"
}

type_line() {
	term send-keys -l -- "$1"
	press Enter
}

# The line in reverse video, between the title and the status, matches.
cursor_is_on() {
	term capture-pane -pe | sed '1d;$d' | grep -aE $'\e\\[([0-9;]*;)?7m' | sed $'s/\e\\[[0-9;]*m//g' |
		tee cursor | grep -E -- "$1"
}

# The lines between the title and the status, without times, are those on standard input.
expect_lines() {
	cat >wanted
	await lines_are_wanted
}

lines_are_wanted() {
	term capture-pane -p | sed -E '1d;$d;s/ *[0-9.]+ +[mu]?s//g;s/^ *:? ?//;s/ +$//' | grep . | diff wanted -
}

test_graph_folds_and_moves() {
	record_shape
	start_tui
	expect_lines <<-END
		(1) shape
		(1) main
		 ├─(2) handle
		 │  ├─(2) parse
		 │  │ (2) churn
		 │  │ (4) mix
		 │  │
		 │  └─(1) store
		 │     ├─(1) mix
		 │     │
		 │     └─(1) nap
		 │
		 └─(1) mix
	END
	press l l l l
	await cursor_is_on nap
	press u p
	await cursor_is_on parse
	press u c n
	await cursor_is_on '└─\(1\) mix'
	expect_lines <<-END
		(1) shape
		(1) main
		 ├─(2) handle
		 │  ├▶(2) parse
		 │  │
		 │  └▶(1) store
		 │
		 └─(1) mix
	END
	press Home /
	type_line churn
	await cursor_is_on '\(2\) churn'
	press g
	await shows 'Back-trace'
	expect_lines <<-END
		========== Back-trace ==========
		(2) churn
		(2) parse
		(2) handle
		(2) main
		========== Call Graph ==========
		(2) churn
		(4) mix
	END
	press r
	await cursor_is_on ' 2  churn'
	press q
	expect_last_status 0
}

test_report_sorts_and_has_fields() {
	record_shape
	start_tui --report -f call,size -s call
	await cursor_is_on ' 6 .* mix'
	press s s
	await shows '\*Function'
	await cursor_is_on churn
	press f j j j Space Enter
	await shows 'p50 +\*Calls +Size +Function'
	press I
	await shows '^# exe image .*/shape$'
	press h
	await shows 'The slowest call of this function'
}

test_a_row_leads_to_its_slowest_call() {
	record_shape -A handle@arg1/i32
	start_tui --report
	press /
	type_line handle
	press Enter
	await cursor_is_on 'handle\(1\) \{'
	press n
	await cursor_is_on '\} /\* handle'
}

test_filters_change_in_place() {
	record_shape
	start_tui -N parse
	press F
	await shows '^Filters: -N parse$'
	type_line ' -D x'
	await shows "bad value 'x' for -D"
	press BSpace
	type_line 2
	expect_lines <<-END
		(1) shape
		(1) main
		 ├─(2) handle
		 │
		 └─(1) mix
	END
	press F C-u
	type_line '-F stor'
	await shows "1 message .*stor"
	press F C-u
	type_line '-d other'
	await shows 'data is no filter'
}

test_a_thread_is_chosen() {
	build two_threads -pg
	weft record --no-libcall ./two_threads >/dev/null
	start_tui --report
	await shows ' 30  mix'
	press S End Enter
	await shows ' 20  mix'
}

# Far more lines than it holds at a time, of which each has its own number.
test_replay_scrolls_through_everything() {
	local page
	cat >count.c <<-'END'
		int step(int n) { return n; }
		int main(void) { for (int n = 0; n < 1000000; n++) step(n); }
	END
	gcc -pg count.c -o count
	weft record --no-libcall -A step@arg1/u32 ./count
	start_tui
	press T End
	await cursor_is_on '\} /\* main'
	for page in {1..6}; do
		press -N 30 PPage
		await cursor_is_on "step\($((1000000 - page * 30 * 28))\)"
	done
	press Home
	await cursor_is_on 'main\(\) \{'
	press /
	type_line 'step(654321)'
	await cursor_is_on 'step\(654321\)'
	for page in {1..4}; do
		press -N 30 NPage
		await cursor_is_on "step\($((654321 + page * 30 * 28))\)"
	done
	press /
	type_line 'step(1234)'
	await shows "no 'step\(1234\)' below"
	press P
	await cursor_is_on 'step\(1234\)'
	press t
	type_line 100%
	await cursor_is_on '\} /\* main'
}

test_totals_fill_in_to_the_whole() {
	build driven -pg
	weft record ./driven <<<5000000 >/dev/null
	start_tui --report
	await shows ' 5000000  mix'
	expect_no_match screen PARTIAL
}

test_views_agree_on_a_growing_trace() {
	build driven -pg
	weft record -d whole.data ./driven <<<3000000 >/dev/null
	split -n 2 whole.data half.
	cp half.aa weft.data
	weft report -f call 2>/dev/null | awk '$2 == "mix" { print $1 }' >count
	start_tui
	await shows "\\($(<count)\\) mix"
	cat half.ab >>weft.data
	press R
	await shows " $(<count)  mix"
	press F Enter
	await shows ' 3000000  mix'
}

test_allocations_leave_room_for_names() {
	build leaky
	weft record --memory -P . ./leaky >/dev/null
	start_tui --report
	await shows 'Leaked  Function'
	await shows ' 3000  lose_some$'
	press /
	type_line lose_some
	press g
	await shows ' 3000 : \(1\) main$'
}

test_job_control_and_resizing() {
	record_shape
	truncate -s -60 weft.data
	start_tui
	press C-z
	await shows Stopped
	enter fg
	await shows '^weft graph'
	term resize-window -x 8 -y 2
	press h q R
	term resize-window -x 100 -y 30
	await shows '^weft report.* [0-9]+%$'
	press C-c
	await shows '^prompt:$'
	expect_equal 'the messages' "$(grep -c '^weft: weft.data is unfinished' screen)" 1
	expect_last_status 0
	enter 'stty -a'
	await shows 'intr = \^C'
}

test_the_editor_gets_the_place_as_text() {
	local source="-\$(touch run) a.c"
	cp "$ROOT/tests/programs/shape.c" "./$source"
	gcc -O2 -g -pg -I"$ROOT/tests/scenarios" "./$source" -o shape
	weft record --no-libcall ./shape >/dev/null
	printf '#!/bin/sh\nprintf "%%s\\n" "$@" >edited\n' >editor
	chmod +x editor
	VISUAL='./editor --wait' start_tui
	press j O
	await grep -q a.c edited
	expect_equal "the line" "$(sed -n 2p edited)" "+$(grep -n '^int main' "./$source" | cut -d : -f 1)"
	cmp "$(sed -n 3p edited)" "./$source"
	[[ ! -e run ]] || fail "the file's name was run"
	await shows '^weft graph: '
}

test_names_and_gaps_stay_text() {
	printf 'void f(void) __asm__("\\"a\\033[2Jb\\377\\"");\nvoid f(void) {}\nint main(void) { f(); }\n' >odd.c
	gcc -pg odd.c -o odd
	weft record --no-libcall ./odd
	truncate -s -60 weft.data
	start_tui
	await shows '\(1\) a\\x1b\[2Jb\\xff$'
	press v
	await cursor_is_on 'unfinished or truncated'
	term resize-window -x 12 -y 3
	press G h q q
	term resize-window -x 100 -y 30
	expect_last_status 0
}

test_it_needs_a_terminal() {
	record_shape
	expect_refusal 'tui needs a terminal' tui
	open_terminal
	enter 'weft tui -f speed'
	await shows "unknown field 'speed'"
	expect_last_status 1
}
