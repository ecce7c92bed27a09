# shellcheck shell=bash
# --budget drops the hottest, shortest functions, and every view says so.

MARK='\[dropped@[0-9]+\.[0-9]{3}s\]'

# The budget is far above what the slow functions cost, and far below what the tiny one does.
spend() {
	[[ -e spendthrift ]] || build spendthrift
	capture untraced ./spendthrift
	capture traced weft record --budget=30% --no-libcall "$@" ./spendthrift
	expect_unharmed
}

expect_only_tiny_dropped() {
	calls >counted 2>notes
	expect_match notes '1 function was dropped'
	expect_match counted "^tiny$MARK\s[0-9]{1,7}$"
	expect_calls 'main=1 request=1000 jumps_to_tiny=1000 afterwards=1001 tiny=0'
	expect_calls 'afterwards=1000' -F request -D 2
	expect_calls 'afterwards=1' -F sleeper -D 2
	weft dump -F sleeper >dumped
	expect_no_match dumped unwind
}

test_patched() {
	local view
	spend
	expect_match traced.err '1 function was dropped to keep --budget=30%'
	expect_only_tiny_dropped
	expect_no_match notes 'upper bounds'
	weft info >shown
	expect_match shown "tiny$MARK: [0-9.]+% of the CPU time"
	for view in replay graph report 'report --format='{csv,json,html} \
		'dump --'{chrome,flame-graph,graphviz}; do
		# shellcheck disable=SC2086 # a command and its option
		weft $view -F sleeper >shown
		expect_match shown "tiny$MARK"
	done
	echo 'function uftrace_entry(ctx) print(ctx.name) end' >names.lua
	weft script -S names.lua -F sleeper >shown 2>notes
	expect_match shown '^tiny$'
	expect_match notes '1 function was dropped'
	weft report -r ~1ms >shown 2>notes
	expect_no_match shown dropped
	expect_no_match notes dropped
}

# No call of the others is missed or doubled while their probes move to new links.
test_probed() {
	needs_uprobes
	spend --engine=uprobe
	expect_only_tiny_dropped
	expect_match notes 'upper bounds: the return of [12] of the calls'
	expect_match notes 'timed only up to that jump'
}

test_a_named_function_goes_last_and_is_reported() {
	spend -T 'tiny@trace' -t 1m
	expect_match traced.err 'tiny was dropped although an option names it'
}

test_a_snapshot_has_the_marks() {
	spend --flight=16M
	weft report >shown
	expect_match shown "tiny$MARK"
}

test_what_cannot_be_dropped_is_reported() {
	build spendthrift -finstrument-functions
	spend -t 1m
	expect_match traced.err 'more than --budget=30%: .*cannot be dropped'
	expect_no_match traced.err 'was dropped'
}

# The call that is open at the drop shows that the exits are off too.
test_a_module_without_stubs() {
	build spendthrift "$ROOT/tests/programs/stack_walker.c"
	spend
	expect_only_tiny_dropped
	expect_match notes 'upper bounds: the return of [12] of the calls'
}

test_library_calls_of_a_module_without_stubs() {
	cat >lengths.c <<-END
		#include <string.h>
		int main(int count, char **words)
		{
			char *volatile name = *words;

			for (int left = 50000000; left; left--)
				count += strlen(name) != 7;
			return count + strcmp(*words, "./a.out") != 1;
		}
	END
	gcc -O2 -fno-builtin lengths.c "$ROOT/tests/programs/stack_walker.c"
	weft record --budget=30% ./a.out
	calls >counted
	expect_match counted "^strlen$MARK\s"
	expect_calls 'main=1 strcmp=1'
}

# No child lives long enough to spend a credit of its own.
test_short_children_are_charged_to_their_parent() {
	build forking
	weft record --budget=30% --no-libcall ./forking 300 >/dev/null
	calls >counted
	expect_match counted "^mix$MARK\s"
	(($(awk '/^mix/ { print $2 }' counted) < 150 * 200000)) || fail "later children have mix too"
}

test_a_short_burst_is_kept_whole() {
	build driven
	weft record --budget=5% ./driven <<<10000 >/dev/null
	expect_calls mix=10000
}

start_driven() {
	rm -f orders said
	mkfifo orders
	./driven <orders >said &
	TARGET=$!
	at_exit kill -KILL $TARGET
	exec 3>orders
	await grep -q ^pid said
}

attach_to_driven() {
	rm -f weft.err
	"$WEFT" record -p "$TARGET" --no-event --no-libcall "$@" 2>weft.err 3>&- &
	FRONT=$!
	await grep -q 'attached to' weft.err
}

churn_and_end() {
	echo "$1" >&3
	exec 3>&-
	wait
}

# 100,000 calls take uprobes several times what the default allows at once.
test_it_is_the_default_for_attaching_to_everything() {
	local option
	needs_uprobes
	build driven
	start_driven
	attach_to_driven
	await is_dropped mix
	churn_and_end 0
	for option in -P. --budget=off; do
		start_driven
		attach_to_driven $option
		churn_and_end 100000
		expect_calls mix=100000
	done
}

start_forking() {
	build forking
	./forking >said &
	TARGET=$!
	at_exit kill -KILL $TARGET
	await grep -q ^pid said
}

test_an_attach_ends_if_nothing_can_be_dropped() {
	needs_root
	build driven -finstrument-functions
	start_driven
	attach_to_driven --engine=inproc -t 1m
	echo 4000000000 >&3
	wait "$FRONT"
	expect_match weft.err 'recording was ended, as tracing cost .* cannot be dropped'
}

test_uprobes_give_way_to_a_server_that_forks_for_each_request() {
	needs_uprobes
	start_forking
	capture traced weft record -p "$TARGET"
	expect_match traced.err 'forks many short children'
	weft record -p "$TARGET" -P churn --duration 1s 2>weft.err
	expect_match weft.err '[0-9]+ of the forks and execs never got their probes'
}

first_bytes_of_mix() {
	dd if="/proc/$TARGET/mem" iflag=skip_bytes bs=8 count=1 status=none \
		skip=$((0x$(nm driven | awk '$3 == "mix" { print $1 }'))) | od -A n -t x1
}

test_an_attached_process_gets_its_code_back_at_once() {
	local original
	needs_root
	build driven -no-pie
	start_driven
	original=$(first_bytes_of_mix)
	attach_to_driven --engine=inproc --budget=0.2%
	[[ $(first_bytes_of_mix) != "$original" ]] || fail "mix is not patched"
	await is_dropped mix
	expect_equal 'the code of mix' "$(first_bytes_of_mix)" "$original"
	kill -TERM "$FRONT"
	wait "$FRONT"

	attach_to_driven --engine=inproc --budget=off
	churn_and_end 1000
	expect_calls 'churn=1 mix=1000'
}

has_lines() {
	(($(wc -l <"$1") >= $2))
}

is_dropped() {
	local before
	before=$(wc -l <said)
	echo 100000 >&3
	await has_lines said $((before + 1))
	weft info | grep -qE "$1$MARK"
}

test_bad_values() {
	local value
	for value in 0 100% -5% five 5%% nan ''; do
		expect_refusal 'such as 5%; or off' record --budget="$value" true
	done
	for value in 5 0.5% '5 %' off; do
		weft record --budget="$value" true
	done
}
