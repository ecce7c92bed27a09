# shellcheck shell=bash
# weft script, and -S while recording.

write_scripts() {
	cat >show.py <<-'END'
		def uftrace_begin(ctx): print("begin", str(ctx["record"]).lower(), *ctx["cmds"])
		def uftrace_entry(ctx): print(">", ctx["depth"], ctx["name"], *ctx.get("args", ()))
		def uftrace_exit(ctx): print("<", ctx["depth"], ctx["name"], *[ctx[k] for k in ctx if k == "retval"])
		def uftrace_end(): print("end")
	END
	cat >show.lua <<-'END'
		local function say(...) print(table.concat({...}, " ")) end
		function uftrace_begin(ctx) say("begin", tostring(ctx.record), unpack(ctx.cmds)) end
		function uftrace_entry(ctx) say(">", ctx.depth, ctx.name, unpack(ctx.args or {})) end
		function uftrace_exit(ctx) say("<", ctx.depth, ctx.name, ctx.retval) end
		function uftrace_end() say("end") end
	END
}

test_scripts_run_as_under_uftrace() {
	local script
	needs uftrace
	write_scripts
	build shape -pg
	uftrace record --no-event -A handle@arg1/i32 -R printf@retval/i32 ./shape >/dev/null
	for script in show.py show.lua; do
		uftrace script -S $script -N nap one two >wanted
		weft script -d uftrace.data -S $script -N nap one two >got
		expect_match got '^> 1 handle 1$'
		expect_same wanted got
	done
}

test_names_beyond_ascii_print_in_the_c_locale() {
	local script
	write_scripts
	echo 'void café(void) {} int main(void) { café(); }' | gcc -pg -x c - -o named
	weft record --no-libcall ./named
	for script in show.py show.lua; do
		LC_ALL=C weft script -S $script >got
		expect_match got '^> 1 café$'
	done
}

test_values_keep_their_types() {
	cat >values.c <<-'END'
		struct point { int x, y; };
		const char *take(int i, const char *s, double d, char c, unsigned long u, struct point p,
				 char *null) { return "bad\xff"; }
		int main(void) { take(-3, "a\"b", 2.5, 'x', -1, (struct point){ 1, 2 }, 0); }
	END
	gcc -g -pg values.c -o values
	cat >values.py <<-'END'
		UFTRACE_FUNCS = ["^t.ke$"]
		kept = []
		def uftrace_entry(ctx): kept.append(ctx)
		def uftrace_exit(ctx): print(kept[0]["args"], ctx["retval"], len(kept))
	END
	weft record -a ./values
	weft script -S values.py >got
	expect_text got <<-'END'
		(-3, 'a"b', 2.5, 'x', 18446744073709551615, 'point{x=1, y=2}', 'NULL') bad\xff 1
	END
}

test_a_context_is_the_scripts_own() {
	build shape -pg
	weft record ./shape >/dev/null
	cat >keep.py <<-'END'
		kept = []
		def uftrace_entry(ctx):
		    assert "mine" not in ctx and ctx.pop("tid")
		    ctx["mine"] = 1
		    if ctx["name"] in ("parse", "store"): kept.append(ctx)
		def uftrace_end(): print(*[ctx["name"] for ctx in kept])
	END
	expect_equal "the names" "$(weft script -S keep.py)" 'parse parse store'
}

test_events_reach_the_script() {
	build shape -pg -DNAP_MS=1
	EVENTS=1 weft record -T nap@read=page-fault ./shape >/dev/null
	echo 'def uftrace_event(ctx): print(ctx["name"], ctx["args"])' >events.py
	EVENTS=1 weft script -S events.py -F nap >got
	expect_match got '^diff:page-fault major=\+0 minor=\+[0-9]+$'
	expect_match got '^linux:sched-in $'
}

test_scripts_run_while_recording() {
	local script
	write_scripts
	build shape -pg
	for script in show.py show.lua; do
		weft record -S $script -F store --no-libcall ./shape word >got
		sed -i /^sum/d got
		expect_text got <<-END
			begin true ./shape word
			> 0 store
			> 1 mix
			< 1 mix
			> 1 nap
			< 1 nap
			< 0 store
			end
		END
		expect_calls store=1
	done
}

test_a_script_keeps_up_with_the_program() {
	write_scripts
	build driven -pg
	mkfifo commands
	"$WEFT" record -S show.py ./driven <commands >said &
	exec 3>commands
	echo 1 >&3
	await grep -q '^< 2 mix' said
	exec 3>&-
	wait $!
	expect_equal "the last line" "$(tail -n 1 said)" end
}

test_an_error_shows_its_line_and_costs_nothing() {
	local script
	build shape -pg
	printf '\ndef uftrace_exit(ctx):\n    1 / 0\n' >late.py
	printf '\n\ndef uftrace_exit(ctx)\n' >syntax.py
	printf '\nfunction uftrace_exit(ctx)\n  ctx.a.b = 1\nend\n' >late.lua
	printf '\n\nfunction (\n' >syntax.lua
	printf 'import os\ndef uftrace_entry(ctx):\n    os.abort()\n' >crash.py
	for script in late.py syntax.py late.lua syntax.lua; do
		capture recording weft record -S $script ./shape
		expect_status recording 0
		expect_match recording.err "$script(\", line |:)3"
		expect_calls 'main=1 mix=6'
		expect_refusal "the script $script has failed" script -S $script
		expect_match refused.err "$script(\", line |:)3"
	done
	capture recording weft record -S crash.py ./shape
	expect_match recording.err 'the script died'
	expect_calls 'main=1 mix=6'
}

test_bad_scripts_are_refused() {
	build shape -pg
	weft record ./shape >/dev/null
	echo 'x = 1' | tee idle.py >script.txt
	echo 'UFTRACE_FUNCS = [1]' >list.py
	expect_refusal 'cannot read the script none.py' record -S none.py ./shape
	expect_refusal 'end its name in .py or .lua' script -S script.txt
	expect_refusal 'no script to run' script
	expect_refusal 'defines none of' script -S idle.py
	expect_refusal 'must be a list of strings' script -S list.py
	expect_refusal 'no-such-program' record -S idle.py ./no-such-program
}

# With a byte order mark and CRLF, as an editor on Windows saves it.
test_a_script_asks_for_its_options() {
	local script
	write_scripts
	build shape -pg
	for script in '# show.py' '-- show.lua'; do
		{ printf '\xef\xbb\xbf%s uftrace-option: -F handle -D 1 -A "handle@arg1/i32"\n' "${script% *}" &&
			cat "${script#* }"; } | sed 's/$/\r/' >"saved-${script#* }"
		weft record -S "saved-${script#* }" ./shape | grep '^>' >got
		expect_text got <<-END
			> 0 handle 0
			> 0 handle 1
		END
	done
}

test_examples() {
	local examples=$ROOT/examples/scripts
	build shape -pg
	weft record -a ./shape >/dev/null
	weft script -S "$examples/callers.lua" mix >got
	expect_text got <<-END
		         4 churn
		         1 main
		         1 store
	END
	weft script -S "$examples/repeats.py" >got
	expect_match got ' 2 x churn\(2\) = '
	capture files weft record -S "$examples/files.py" cat got missing
	expect_no_match files.err 'matches no function'
	expect_match files.out "^opened 'got' in "
	expect_match files.out "^failed 'missing' in "
}
