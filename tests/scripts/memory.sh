# shellcheck shell=bash
# record --memory, and what the readers make of it.

# shellcheck source=tests/redis.sh
source "$ROOT/tests/redis.sh"

# Prints "ALLOCATIONS FREES BYTES LEAKED_BYTES LEAKED_BLOCKS".
totals() {
	weft report --leaks --format=json "$@" |
		jq -r '"\(.allocations) \(.frees) \(.bytes) \(.leaked_bytes) \(.leaked_blocks)"'
}

# Prints "BYTES BLOCKS FUNCTION..." for each stack that has leaked.
leaks() {
	weft report --leaks --format=json "$@" |
		jq -r '.leaks[] | "\(.bytes) \(.blocks) \([.stack[].function] | join(" "))"'
}

# cell FIELD FUNCTION [OPTION...]
cell() {
	weft report -f "$1" --format=csv "${@:3}" | awk -F , -v name="$2" '$2 == name { print $1 }'
}

# Without these options, valgrind has libc and libstdc++ free what they never do by themselves.
expect_valgrinds_totals() {
	needs valgrind jq
	valgrind --run-libc-freeres=no --run-cxx-freeres=no --undef-value-errors=no \
		--read-inline-info=no "$@" 2>&1 >/dev/null | tr -d , >valgrind.log
	weft record --memory "$@" >/dev/null
	expect_equal totals "$(totals)" "$(awk '/in use at exit/ { left = $6 " " $9 }
		/total heap usage/ { print $5, $7, $9, left }' valgrind.log)"
}

line_of() {
	grep -n "// $1\$" "$ROOT/tests/programs/leaky.c" | cut -d : -f 1
}

test_c() {
	build leaky
	expect_valgrinds_totals ./leaky
	weft report --leaks | sed -E '/^# peak/s/,.*//; s|\[/.*/|[|' >listed
	expect_text listed <<-END
		# allocated   : 219317 bytes in 24 blocks
		# frees       : 19
		# peak        : 203402 bytes
		# never freed : 3082 bytes in 5 blocks

		3000 bytes in 3 blocks, of 10 allocated here
		    malloc [libc.so.6]
		    lose_some [leaky.c:$(line_of lose_some)]
		    main [leaky.c:$(line_of main)]

		77 bytes in 1 block
		    calloc [libc.so.6]
		    lose_inlined [leaky.c:$(line_of lose_inlined)]
		    main [leaky.c:$(($(line_of main) + 1))]

		5 bytes in 1 block
		    malloc [libc.so.6]
		    strdup [libc.so.6]
		    lose_in_libc [leaky.c:$(line_of lose_in_libc)]
		    main [leaky.c:$(($(line_of main) + 2))]
	END
	weft report --leaks --format=csv >listed
	expect_match listed '^77,1,1,calloc \[libc.so.6\] < lose_inlined'
	weft --memory ./leaky fail >listed
	expect_match listed '^# never freed : 3122 bytes in 6 blocks'
}

test_cxx() {
	local flags wanted

	build leaky_classes -std=c++17 -fsized-deallocation
	expect_valgrinds_totals ./leaky_classes
	expect_equal leaks "$(leaks)" '100 1 operator new[] lose_array main'
	weft report --leaks=all >listed
	expect_match listed '^    .*\[libstdc\+\+'
	capture untraced ./leaky_classes fail
	for flags in '' '-P . -P ^operator@libstdc++ -R .@retval'; do
		# shellcheck disable=SC2086 # several words
		capture traced weft record --memory $flags ./leaky_classes fail
		expect_unharmed
		expect_equal "leaks with '$flags'" "$(leaks)" '100 1 operator new[] lose_array main'
		expect_equal "totals with '$flags'" "$(totals)" "${wanted:=$(totals)}"
	done
}

test_rust() {
	needs /usr/bin/rustc
	/usr/bin/rustc -O -g -C prefer-dynamic "$ROOT/tests/programs/leaky_boxes.rs"
	expect_valgrinds_totals ./leaky_boxes
	leaks >listed
	expect_match listed '^4000 1 malloc .*leaky_boxes::lose_vector leaky_boxes::main'
}

test_threads() {
	needs jq
	build leaky_tasks
	# With one arena, an address that one thread frees is the next that any other gets.
	MALLOC_ARENA_MAX=1 weft record --memory ./leaky_tasks threads
	expect_equal leaks "$(leaks)" '28 4 malloc lose trade'
	expect_equal allocations "$(cell allocs-self trade)" 120000
	expect_equal frees "$(cell frees-self trade)" 120000
	expect_that peak "$(cell peak trade) <= 4 * 3000 + 2000 + 28"
	weft report --task -f allocs --format=csv >tasks
	expect_equal threads "$(grep -c '^30001,' tasks)" 4
	expect_equal "one thread's leaks" \
		"$(leaks --tid "$(weft report --task -f tid -s allocs | awk 'NR == 3 { print $1 }')")" \
		'7 1 malloc lose trade'
}

test_forks_and_execs() {
	needs jq
	build leaky_tasks
	weft record --memory ./leaky_tasks forks
	leaks -F main | grep ' lose ' >listed
	expect_text listed <<-END
		400 1 malloc lose forks main
		50 1 malloc lose forks main
		9 1 malloc lose main
	END
	expect_equal "what forks() itself leaks" "$(cell leaked-self forks)" 0
	weft report --leaks >listed
	expect_match listed '^# left by exec: 6000 bytes'
}

test_stacks() {
	needs jq
	build leaky_tasks
	weft record --memory ./leaky_tasks coroutine
	leaks >listed
	expect_match listed '^33 1 malloc lose on_coroutine'
	weft record --memory -P . ./leaky_tasks descend 2
	expect_equal "through stubs" "$(leaks)" '44 1 malloc lose descend descend descend main'
	expect_equal "recursion counts once" "$(cell alloc descend)" 44
	weft record --memory ./leaky_tasks descend 1000
	leaks >listed
	expect_match listed '^44 1 malloc lose( descend){255} <more callers>$'
	capture killed weft record --memory ./leaky_tasks killed
	capture listed weft report --leaks
	expect_match listed.out '^5 bytes in 1 block'
	expect_match listed.err 'was killed, so it might yet have freed'
}

test_columns() {
	local flags

	build leaky
	for flags in '' '-P .'; do
		# shellcheck disable=SC2086 # several words
		weft record --memory $flags ./leaky
		weft report -f alloc,alloc-self,allocs,allocs-self,frees,frees-self,peak,leaked,leaked-self \
			--format=csv -s func | grep -E ',(hand_back|lose_some|lose_in_libc)$' >rows
		expect_text rows <<-END
			0,0,0,0,1,1,0,0,0,hand_back
			5,0,1,0,0,0,5,5,0,lose_in_libc
			10000,10000,10,10,7,7,3000,3000,3000,lose_some
		END
		expect_that time "$(cell alloc-time main) > $(cell alloc-time lose_some) > 0"
		weft graph -D 1 -f alloc-self,peak,leaked >drawn
		expect_match drawn '^ +219317 +203402 +3082 : (\(1\) )?main$'
		weft graph -f alloc lose_some >drawn
		expect_match drawn '^ +10000 : (\(1\) )?lose_some$'
		weft dump --flame-graph --weight=leaked >folded
		expect_match folded '^main;lose_some 3000$'
		expect_match folded '^main;lose_in_libc;strdup 5$'
		weft dump --format=svg --weight=alloc >drawn
		expect_match drawn '10000 bytes'
		weft dump --format=pprof --weight=alloc | gzip -dcf >profile
		expect_match profile alloc_space
	done
	expect_calls 'lose_some=1 malloc=11 free=14'
}

# A block that is freed where a filter looks away must not seem to have leaked.
test_held_allocations_are_bounded() {
	gcc -O0 -x c - -o busy <<-END
		#include <stdlib.h>
		void sought(void) {}
		void few(void) { free(malloc(1)); }
		void many(void) { for (int i = 0; i < 200000; i++) free(malloc(1)); }
		int main(void) { few(), many(), sought(); }
	END
	weft record --memory -P . -C sought ./busy
	expect_calls 'main=1 sought=1 few=0 many=1'
	weft report --leaks >listed
	expect_match listed '200001 bytes in 200001 blocks'
}

test_scripts_get_no_bookkeeping() {
	build leaky
	weft record --memory ./leaky
	echo 'function uftrace_event(ctx) print(ctx.name) end' >names.lua
	expect_equal events "$("$WEFT" script --no-sched -S names.lua | sort -u | xargs)" 'memory:alloc memory:free'
}

test_filters() {
	local flags all

	needs jq
	build leaky
	weft record -d calls.data --memory -P . ./leaky
	weft record -d alone.data --memory ./leaky
	all=$(leaks -d alone.data)
	for flags in '-N hand_back' '-N free' '-D 1' '-t 1s' '-C lose_some' '-H main' \
		'-T hand_back@trace_off -T free_all@trace_on'; do
		# shellcheck disable=SC2086 # several words
		{
			weft record --memory $flags ./leaky
			expect_equal "recorded with $flags" "$(leaks)" "$all"
			expect_equal "read with $flags" "$(leaks -d calls.data $flags)" "$all"
			expect_equal "stacks read with $flags" "$(leaks -d alone.data $flags 2>/dev/null)" "$all"
		}
	done
	weft record --memory -F lose_some ./leaky
	expect_equal "recorded with -F" "$(totals)" '10 7 10000 3000 3'
	expect_equal "read with -F" "$(totals -d calls.data -F lose_some)" '10 7 10000 3000 3'
	expect_equal "stacks read with -F" "$(totals -d alone.data -F lose_some)" '10 7 10000 3000 3'
	expect_equal "stacks read with -N" "$(leaks -d alone.data -N 'lose_(some|inlined)')" \
		'5 1 malloc strdup lose_in_libc main'
	expect_equal "a range that ends before the free" "$(totals -d alone.data -r "~$(
		weft replay -d alone.data -f time | awk '/size=50\)/ { print $1 }')")" '13 7 10132 3082 5'
}

test_jemalloc() {
	needs jq
	redis_start weft record --memory
	redis setrange kept 3000000 x >/dev/null
	redis setrange dropped 5000000 x >/dev/null
	redis del dropped >/dev/null
	redis_stop
	weft report --leaks >listed
	expect_match listed '\[libjemalloc'
	expect_that allocated "$(cell alloc setrangeCommand) > 8000000"
	expect_that "left" "$(cell leaked setrangeCommand) / 1000000 == 3"
}

test_refusals() {
	build leaky
	expect_refusal '--memory goes with neither -p' record --memory --engine=uprobe ./leaky
	expect_refusal '--memory does not go with --slow' record --memory --slow main@1ms ./leaky
	expect_refusal '--memory does not go with --flight' record --memory --flight=8M ./leaky
	weft record ./leaky
	expect_refusal 'has no allocations; record with --memory' report --leaks
	expect_refusal 'has no allocations; record with --memory' graph -f alloc
	build leaky -static
	expect_refusal 'statically linked, and --memory needs' record --memory ./leaky
}

test_all_fields_ask_for_no_allocations() {
	local view
	build shape -pg
	weft record ./shape >/dev/null
	for view in graph report; do
		weft $view -f all >table
		expect_match table ' handle$'
		expect_refusal 'has no allocations' $view -f alloc
	done
}
