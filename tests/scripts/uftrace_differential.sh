# shellcheck shell=bash
# On a folder that uftrace recorded, weft prints what uftrace prints, whatever the options.
# ROUNDS and SEED in the environment try more combinations, or others.

# record PROGRAM ARGUMENT [OPTION...]
record() {
	needs uftrace
	build "$1" -pg -O0
	uftrace record "${@:3}" "./$1" "$2" || [[ $2 == exit ]]
	mapfile -t TIDS < <(sed -nE 's/^(TASK.* tid|FORK.* pid)=([0-9]+) .*/\2/p' uftrace.data/task.txt)
	PAUSES=$(compgen -G 'uftrace.data/perf-cpu*' || true)
}

pick() {
	local words=("$@")
	PICKED=${words[RANDOM % $#]}
}

# sometimes N OPTION [VALUE...] adds the option, with one of the values, one time in N.
sometimes() {
	((RANDOM % $1 == 0)) || return 0
	OPTIONS+=("$2")
	(($# > 2)) || return 0
	pick "${@:3}"
	OPTIONS+=("$PICKED")
}

has() {
	[[ " ${OPTIONS[*]} " =~ \ ($1)\  ]]
}

choose_selection() {
	sometimes 3 -F "${NAMES[@]}"
	sometimes 8 -F "${NAMES[@]}"
	sometimes 4 -N "${NAMES[@]}"
	sometimes 6 -H "${NAMES[@]}"
	sometimes 8 -C "${NAMES[@]}"
	sometimes 4 -D 1 2 3 4
	sometimes 4 -t 300ns 2us 100us
	sometimes 8 -T "${NAMES[@]/%/@depth=1}" "${NAMES[@]/%/@depth=2}" "${NAMES[@]/%/@time=2us}"
	# uftrace counts a hidden library call as a level for a pause in it, and never selects it.
	{ [[ $PAUSES ]] && has '-[DTF]'; } || has '-N usleep' || sometimes 6 --no-libcall
	has --tid || sometimes 8 --tid "${TIDS[@]}"
	sometimes 10 --no-sched
}

# Whether the options hide calls that uftrace still takes out of their callers' self time.
hides_callees() {
	has '-[NHDT]|--no-libcall|--no-sched' || { [[ $PAUSES ]] && has -C; }
}

choose_replay() {
	local fields=(none tid +time +task 'duration,time')
	[[ $PAUSES ]] || fields+=(+elapsed)
	[[ $PAUSES ]] || ! has --no-libcall || fields+=(+module)
	[[ $PAUSES ]] || has '-[FC]' || hides_callees || fields+=(+delta)
	# A pause that uftrace hides still keeps it from merging a leaf.
	[[ ! $PAUSES ]] || ! { has -F || hides_callees; } || OPTIONS+=(--no-merge)
	sometimes 3 -f "${fields[@]}"
	sometimes 5 --no-merge
	sometimes 5 --no-comment
	sometimes 5 --column-view
	sometimes 5 --column-offset 1 3
	sometimes 5 --task-newline
	sometimes 8 --no-args
}

choose_report() {
	if ((RANDOM % 5 == 0)); then
		OPTIONS+=(--avg-total)
	elif hides_callees; then
		sometimes 1 -f total,call total-avg,total-min,total-max
		sometimes 2 -s call,total func total-max,func
	else
		sometimes 2 -f +total-max,self-min self,self-avg
		sometimes 2 -s self call,total func self-max,func
	fi
}

choose_graph() {
	hides_callees || sometimes 2 -f +self self none
}

# Leaves out what docs/uftrace.md lists as different on purpose.
mask() {
	sed -E 's/ \(session: [0-9a-f]*\)//
		s/\x1b\[[0-9]*m//g
		s/^(# )?uftrace (stopped|diff)/\1weft \2/
		s/^(   \[[0-9]+\] .*) \(0x[0-9a-f]+\)$/\1/
		s/ +$//
		/^=*$/d
		s/  0\.000 us/          /g
		/cannot find graph|check your filter|^# Function Call Graph/d
		${/^#.*FUNCTION$/d}'
}

# expect_as_uftrace ARGUMENT...
expect_as_uftrace() {
	uftrace "$@" 2>uftrace.err | mask >uftrace.out
	weft "$@" 2>weft.err | mask >weft.out
	cmp -s uftrace.out weft.out ||
		fail "weft $* differs:" "$(diff -a uftrace.out weft.out | head -n 20)"
}

# compare_at_random [OPTION...]. The first round has no other options.
compare_at_random() {
	local round command
	RANDOM=${SEED-1}
	for ((round = 0; round < ${ROUNDS-20}; round++)); do
		for command in replay report graph; do
			OPTIONS=("$@")
			((round == 0)) || choose_selection
			((round == 0)) || "choose_$command"
			expect_as_uftrace "$command" "${OPTIONS[@]}"
			((round > 0)) || expect_match weft.out leaf
		done
	done
	expect_no_match weft.err 'damaged|left out|lost'
}

NAMES=(main outer inner leaf fib nap usleep spin '^.*er$')

test_calls() {
	record varied calls --no-event
	compare_at_random
	uftrace replay --flat | sed 1d >uftrace.out
	weft replay --flat | expect_text uftrace.out
	expect_as_uftrace report -f +size
	expect_as_uftrace graph inner
	expect_as_uftrace replay -Z 30
	expect_as_uftrace replay -T fib@trace_off -T nap@trace_on
}

test_values() {
	record varied values --no-event -a
	compare_at_random
	expect_as_uftrace replay
	expect_match weft.out 'scalars\(.x., "two.nlines", 0x5f5e100, GREEN\)'
}

test_typed_specs() {
	record varied values --no-event -A 'scalars@arg3/x,arg1/c' -A '^.*rs$@arg1,arg2/u8%rdx' \
		-A floats@fparg2 -A 'spin;open@arg1/s,plt' -R 'fib@retval/i32' -R pointers
	ROUNDS=3 compare_at_random
	expect_as_uftrace replay
	expect_match weft.out "scalars\\(0x5f5e100, 'x'"
}

test_threads() {
	record varied threads --no-event
	compare_at_random
}

test_scheduling() {
	record varied calls
	compare_at_random
}

test_scheduling_of_threads() {
	record varied threads --srcline
	compare_at_random
	expect_as_uftrace report --task -f total,tid,func
	# uftrace counts some of the time for which a task was pre-empted as its own.
	uftrace report >uftrace.out
	grep -q pre-empted uftrace.out || expect_as_uftrace report --task
	expect_as_uftrace replay --srcline
	expect_as_uftrace report --srcline
	expect_as_uftrace graph --srcline
	expect_as_uftrace replay -F nap --libname
}

test_exceptions() {
	NAMES=(main leaf shapes::outer shapes::inner shapes::twice 'guard$' usleep)
	record throwing - --no-event
	compare_at_random
	expect_as_uftrace replay --demangle=no
	expect_as_uftrace report --demangle=full
}

test_filtered_recording() {
	record varied calls --no-event -F outer -N nap -D 3
	ROUNDS=5 compare_at_random
}

# uftrace filters none of the frames that a child inherits, and counts them as calls.
test_fork() {
	record varied fork --no-event
	ROUNDS=8 compare_at_random --tid "${TIDS[0]}"
	expect_as_uftrace replay
	expect_as_uftrace replay --column-view --task-newline --no-merge
}

# uftrace leaves open the frames that an exec ends, and draws a graph for each program.
test_exec() {
	record varied exec --no-event
	uftrace replay --no-merge | mask >uftrace.out
	weft replay --no-merge | grep -v unwound | mask | expect_text uftrace.out
}

test_open_frames() {
	record varied exit --no-event
	expect_as_uftrace replay
	expect_as_uftrace report
	expect_match weft.out ' exit$'
}

# expect_same_diff COLUMNS OPTION...: the same rows, and the same order in the characters COLUMNS,
# which hold the key. Rows that tie may come in any order. Without colours, uftrace prints the sign
# of a time the wrong way round; and it stops at +999.99%.
expect_same_diff() {
	local tool
	for tool in uftrace weft; do
		$tool report --diff other --color=yes "${@:2}" | mask |
			sed -E 's/ *\+([0-9]{4,}\.[0-9]{2}|999\.99)%/  +999.99%/g' >rows
		expect_match rows ' values$'
		{ sort rows && cut -c "$1" rows | tr -d ' +-' | grep -vxE 'N/A|0.00%'; } >$tool.out
	done
	expect_same uftrace.out weft.out
}

test_diff() {
	record varied values --no-event
	mv uftrace.data other
	record varied calls --no-event
	expect_same_diff 1-14
	expect_same_diff 15-28 -s self --diff-policy no-abs
	expect_same_diff 1-14 --diff-policy percent
	expect_same_diff 27-38 --diff-policy full
	expect_same_diff 27-35 --diff-policy full,percent,no-abs
	expect_same_diff 1-13 --diff-policy full --sort-column 0
}
