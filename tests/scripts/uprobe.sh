# shellcheck shell=bash
# Programs that weft starts under uprobes. The scenarios run on this engine too, as the mode "uprobe".

test_static_program_takes_it_unasked_and_without_the_library() {
	needs_uprobes
	cp "$WEFT" alone
	for flag in -static -static-pie; do
		build endless $flag
		capture untraced ./endless 500
		capture traced ./alone record ./endless 500
		expect_unharmed
		expect_calls mix=500 -F main
	done
}

test_go() {
	needs_uprobes
	needs go
	GOCACHE=$SCRATCH/go-cache CGO_ENABLED=0 go build -o goroutines "$ROOT/tests/programs/goroutines.go"
	capture untraced ./goroutines
	for options in '' '-P .'; do
		# shellcheck disable=SC2086
		capture traced weft record $options ./goroutines
		expect_unharmed
		expect_calls 'main.main=1 main.work=8 main.descend=4008 main.mix=4000 main.fail=1'
		expect_calls 'main.descend=4008 main.mix=4000' -F '^main.work$'
		tree -F '^main.work$' >shown
		[[ $options ]] || expect_no_match shown 'unwound|runtime\.'
	done
}

test_go_has_its_own_argument_registers() {
	needs_uprobes
	needs go
	GOCACHE=$SCRATCH/go-cache CGO_ENABLED=0 go build -o program "$ROOT/tests/programs/arguments.go"
	weft record -P '^main.take$' -A 'main.take@arg1,arg3,arg4,arg8,arg10' -R main.take@retval \
		-F 'main.take@if:arg4==40' ./program
	expect_equal "the call" "$(tree)" 'main.take(1, 2, 40, 8, ?) = 88;'
}

test_uretprobes_everywhere_is_a_trade() {
	needs_uprobes
	build shape
	weft record --engine=uprobe ./shape >/dev/null
	tree --no-event >usual
	for choice in all none; do
		weft record --engine=uprobe --uretprobes=$choice ./shape >/dev/null
		tree --no-event >shown
		expect_same usual shown
	done
	g++ -O2 -I"$ROOT/tests/scenarios" "$ROOT/tests/scenarios/exceptions_deep.cpp" -o throws
	capture traced weft record --engine=uprobe --uretprobes=all ./throws
	expect_status traced 134
}

test_unpatchable_functions_join_the_tree() {
	needs_uprobes
	gcc -O2 -fno-align-functions "$ROOT/tests/scenarios/tiny_functions.c" -o tiny
	weft record --engine=inproc ./tiny >/dev/null
	weft info --skipped >skipped
	expect_match skipped nothing
	weft record --engine=uprobe ./tiny >/dev/null
	tree --no-event --no-libcall >usual
	capture traced weft record ./tiny
	expect_text traced.err </dev/null
	tree --no-event --no-libcall >shown
	expect_same usual shown
}

test_hot_unpatchable_function_is_given_up() {
	needs_uprobes
	build hot_and_tiny -fno-align-functions
	capture traced weft record ./hot_and_tiny
	expect_status traced 0
	expect_match traced.err 'uprobes only for their first calls'
	expect_calls 'main=1 nothing>=1000'
	weft info --skipped >skipped
	expect_match skipped nothing
}

start_held() {
	needs_uprobes
	build obedient
	mkfifo orders
	"$WEFT" record --engine=uprobe "$@" ./obedient <orders >said 2>weft.err &
	FRONT=$!
	exec 3>orders
	await grep -q ^pid said
	TARGET=$(awk '{ print $2 }' said)
	await is_in_state "$TARGET" S
}

order() {
	echo "$1" >&3
	await grep -qx "did $1" said
}

test_ignored_signals_interrupt_nothing() {
	start_held
	kill -WINCH "$TARGET"
	await grep -Eq '^ShdPnd:\s0+$' "/proc/$TARGET/status"
	order 'mix 1'
	expect_no_match said interrupted
}

test_stop_and_continue() {
	start_held
	kill -STOP "$TARGET"
	await is_in_state "$TARGET" t
	echo 'mix 4' >&3
	await has_stayed_stopped
	kill -CONT "$TARGET"
	await grep -q 'did mix 4' said
	echo 'exit 9' >&3
	wait "$FRONT" || expect_equal "the status" $? 9
	expect_calls mix=4
}

# The trace grows only once the recorder has dealt with the stop.
has_stayed_stopped() {
	(($(calls_of main) == 1)) && is_in_state "$TARGET" t && ! grep -q did said
}

test_weft_killed() {
	start_held
	kill -KILL "$FRONT" "$(pgrep -P "$FRONT")"
	order 'fork 0'
	order 'open libm.so.6'
	order 'mix 1000'
	expect_no_match said interrupted
}

test_program_outlasts_the_duration() {
	start_held --duration 50ms
	await weft_has_finished
	order 'fork 0'
	order 'open libm.so.6'
	exec 3>&-
	wait "$FRONT"
	expect_calls 'obey=0'
}

weft_has_finished() {
	weft report 2>&1 >/dev/null | (! grep unfinished)
}

test_program_that_uses_ptrace_itself() {
	needs_uprobes
	build endless -fsanitize=address
	capture untraced ./endless 5
	capture traced weft record --engine=uprobe ./endless 5
	expect_unharmed
	expect_calls mix=5
}
