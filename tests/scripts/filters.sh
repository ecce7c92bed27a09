# shellcheck shell=bash
# A filter gives the same tree whether it is applied when recording or when reading.

# The time filters sit far from both the short calls and the long ones.
NAP_MS=600

# expect_same_either_way PROGRAM OPTION...
expect_same_either_way() {
	weft record -d filtered "${@:2}" "$1" >/dev/null
	tree -d filtered >when_recording
	tree -d whole "${@:2}" >when_reading
	expect_same when_reading when_recording
	tree -d whole >unfiltered
	! cmp -s unfiltered when_reading || fail "${*:2} drops nothing"
}

test_names_and_depth() {
	local flag options
	for flag in -pg -finstrument-functions -fno-inline; do
		build shape $flag
		weft record -d whole ./shape >/dev/null
		while read -ra options; do
			expect_same_either_way ./shape "${options[@]}"
		done <<-END
			-F parse
			-F ^(parse|store)$
			-N churn
			-F handle -N parse
			-F main -F churn -N parse
			-D 2
			-F handle -D 2
			-F handle -F churn -D 1
			--match glob -F s*e
			--no-libcall
		END
	done
}

test_time() {
	build shape -pg -DNAP_MS=$NAP_MS
	weft record -d whole ./shape >/dev/null
	expect_same_either_way ./shape -t $((NAP_MS * 5 / 6))ms -N usleep
	expect_text when_reading <<-END
		main() {
		  handle() {
		    store() {
		      nap();
		    } /* store */
		  } /* handle */
		} /* main */
	END
}

# A filter that a longjmp, an exception or a switch of stacks leaves behind must not stay in force.
test_frames_that_never_return() {
	local scenario hidden
	while read -r scenario hidden; do
		gcc -O2 -pg "$ROOT/tests/scenarios/$scenario" -o program -lstdc++
		weft record -d whole ./program >/dev/null
		expect_same_either_way ./program -N "$hidden"
		expect_same_either_way ./program -F "$hidden"
		expect_same_either_way ./program -D 2
	done <<-END
		longjmp_nested.c descend
		exceptions_deep.cpp descend
		context_swap.c give_way
	END
}

test_time_range() {
	local start end
	build shape -pg -DNAP_MS=1
	weft record --no-libcall ./shape >/dev/null
	weft replay -f time >timed
	start=$(awk '/store\(\) \{/ { print $1 }' timed)
	end=$(awk '/\/\* store \*\// { print $1 }' timed)
	tree -r "$start~$end" >shown
	expect_match shown 'nap\(\);'
	expect_no_match shown 'parse|churn'
}

test_one_thread() {
	local thread
	build two_threads -pg
	thread=$(weft record ./two_threads)
	expect_calls 'main=1 worker=1 mix=30'
	expect_calls 'main=0 worker=1 mix=20' --tid "$thread"
}

# On one CPU a trace is read in one piece; on more, in stretches of time that are then added up.
test_slices_add_up() {
	local cpu options
	(($(nproc) > 1)) || skip "there is only one CPU"
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	gcc -O2 -pg -pthread "$ROOT/tests/scenarios/threads_busy.c" -o program
	weft record ./program >/dev/null
	while read -ra options; do
		weft "${options[@]}" >sliced
		taskset -c "$cpu" "$WEFT" "${options[@]}" >whole
		expect_same whole sliced
	done <<-END
		report --format=csv
		report --format=csv --task
		report --format=csv -t 100 -N main
		report --format=csv -r 2ms~
		graph -f total,self
	END
}
