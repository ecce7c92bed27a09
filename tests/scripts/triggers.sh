# shellcheck shell=bash
# -H, -C, -L, -Z, triggers and signals. Each gives the same tree when recording and when reading.

QUIET=(--no-libcall --no-event)

# The tree on one line: "main{ middle; }".
outline() {
	tree --no-comment "$@" | sed -E '/^$/,$d; s/\([^)]*\)//; s/ *\{/{/; s/^ *//' | paste -sd ' '
}

record_whole() {
	build levels -pg
	weft record -d whole "${QUIET[@]}" "$@" ./levels
}

# Reads lines of "OPTION... => OUTLINE".
expect_outlines() {
	local line options
	while read -r line; do
		read -ra options <<<"${line% =>*}"
		expect_equal "reading with ${options[*]}" "$(outline -d whole "${options[@]}")" "${line#*=> }"
		weft record -d filtered "${QUIET[@]}" "${options[@]}" ./levels
		expect_equal "recording with ${options[*]}" "$(outline -d filtered)" "${line#*=> }"
	done
}

test_hide_callers_and_depth() {
	record_whole
	expect_outlines <<-END
		-F middle -H inner -D 2 => middle{ leaf; leaf; } middle{ leaf; leaf; }
		-C inner => main{ middle{ inner; } middle{ inner; } }
		-C inner -H middle => main{ inner; inner; }
		-N other_thread -D 1 -T inner@depth=2 => main{ inner{ leaf; } inner{ leaf; } }
		-T aside@filter;leaf@notrace => aside; aside;
		-F aside -N leaf -T leaf@clear => aside{ leaf; } aside{ leaf; }
		-t 1m -T inner@trace => main{ middle{ inner; } middle{ inner; } }
		-F middle -T inner@time=1m,size=1 => middle{ leaf; } middle{ leaf; }
		-F middle -T middle@size=100000 -T inner@size=1 => inner{ leaf; } inner{ leaf; }
	END
}

test_switches_hold_for_every_thread() {
	record_whole
	expect_outlines <<-END
		-T middle@trace_on -T aside@trace_off -H leaf => main{ middle{ inner; } middle{ inner; } }
		--trace=off -T other_thread@trace_on -H leaf => other_thread{ aside; } middle{ inner; }
		--disable -T inner@trace_on -T leaf@trace_off => inner; inner;
		-T other_thread@finish -H leaf -H inner => main{ middle; aside; other_thread{
	END
}

test_condition_on_a_missing_argument_is_reported() {
	record_whole
	capture read weft replay -d whole -F 'middle@if:arg1==2'
	expect_match read.err '^weft: .*@if:.*-A'
}

test_size() {
	local size
	record_whole
	size=$((16#$(nm -S levels | awk '$4 == "leaf" { print $2 }')))
	expect_outlines <<-END
		-F middle -Z $((size + 1)) => middle{ inner; } middle{ inner; }
	END
}

test_backtrace() {
	record_whole
	tree -d whole -T aside@filter,backtrace -N other_thread >shown
	expect_text shown <<-END
		/* [ 0] main */
		aside() {
		  leaf();
		} /* aside */
	END
	weft "${QUIET[@]}" -T leaf@filter,backtrace ./levels >shown
	expect_match shown '^  backtrace \[ *[0-9]+\] \| /\* \[ 2\] inner \*/$'
}

test_color() {
	record_whole
	weft replay -d whole --color=yes -T inner@color=cyan >shown
	expect_match shown $'\e\\[36minner\e\\[0m\\(\\) \\{'
	weft replay -d whole -T inner@color=cyan >shown
	expect_no_match shown $'\e'
}

test_signals_to_the_program() {
	build levels -pg
	weft record "${QUIET[@]}" -H leaf --signal SIGUSR1@trace_off --signal usr2@trace_on ./levels 1
	expect_equal "the tree" "$(outline)" 'main{ middle{ inner; } middle{ inner; } }'
	weft record "${QUIET[@]}" -H leaf --signal SIGUSR1@finish --signal SIGUSR2@finish ./levels 1
	expect_equal "the tree" "$(outline)" 'main{ middle{ inner; }'
	expect_refusal SIGKILL record --signal SIGKILL@finish ./levels
	expect_refusal trace_on record --signal SIGUSR1@depth=2 ./levels
}

# The target skips calls that it knows the filter would drop. It must never skip more.
test_skipping_in_the_target_changes_nothing() {
	local scenario names options
	RANDOM=5
	for scenario in cf_protection.c longjmp_nested.c exceptions_deep.cpp context_swap.c \
		coroutine_stack_in_frame.c return_address.c nesting_signal.c tiny_functions.c; do
		gcc -O2 -pthread -rdynamic "$ROOT/tests/scenarios/$scenario" -o program -lstdc++
		weft record -d whole --no-event ./program >/dev/null
		mapfile -t names < <(calls -d whole | cut -f 1 | grep -E '^\w+$' | sort)
		for _ in {1..8}; do
			options=()
			((RANDOM % 2)) || options+=(-F "${names[RANDOM % ${#names[@]}]}")
			((RANDOM % 3)) || options+=(-H "${names[RANDOM % ${#names[@]}]}")
			((RANDOM % 2)) || options+=(-N "${names[RANDOM % ${#names[@]}]}")
			((RANDOM % 2 && ${#options[@]})) || options+=(-D $((RANDOM % 4 + 1)))
			echo "$scenario ${options[*]}"
			weft record -d filtered --no-event "${options[@]}" ./program >/dev/null
			tree -d filtered | grep -v '^task:' >when_recording || true
			tree -d whole "${options[@]}" | grep -v '^task:' >when_reading || true
			expect_same when_reading when_recording
		done
	done
}

test_overloads_are_told_apart_briefly() {
	local name
	build overloads -pg -fno-inline
	weft record --no-libcall ./overloads
	expect_calls 'json::parser::parse=6' -F parser::parse
	calls --demangle=distinct | grep parser::parse >distinct
	expect_equal "the counts" "$(cut -f 2 distinct | sort | paste -s)" $'1\t2\t3'
	expect_no_match distinct '.{160}'
	name=$(awk -F '\t' '$2 == 3 { print $1 }' distinct)
	expect_calls 'json::parser::parse=3' -F "$name"
}

test_conditions() {
	record_whole -A '^(middle|leaf)$@arg1/i32'
	expect_outlines <<-END
		-F middle@if:arg1==2 -D 2 => middle{ inner; leaf; }
		-F middle -N leaf@if:arg1>10 => middle{ inner{ leaf; } } middle{ inner{ leaf; } }
		-F middle -T middle@depth=1,if:arg1&1 => middle; middle{ inner{ leaf; } leaf; }
	END
}

test_source_files() {
	record_whole --srcline
	expect_outlines <<-END
		-L levels.c -D 1 => main{ other_thread; }
		-L programs -F aside -D 1 => aside; aside;
		--match=glob -L lev*.c -F aside -D 1 => aside; aside;
	END
	expect_equal "without the file" "$(outline -d whole -L levels.c@hide)" ''
	capture read weft replay -d whole -L level.c
	expect_match read.err '^weft: .*level\.c.*levels\.c'
}
