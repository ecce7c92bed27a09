# shellcheck shell=bash
# What the scenarios leave out on aarch64. Guests record, and this machine's weft reads the traces.

for helpers in values kernel sampling memory; do
	# shellcheck source=/dev/null
	source "$ROOT/tests/scripts/$helpers.sh"
done

GUARDED=(-mbranch-protection=standard -mno-outline-atomics -nostartfiles
	"$ROOT/tests/guest/guarded_start.S")

# compile_as NAME COMPILER SOURCE FLAG...
compile_as() {
	compile "${@:2}"
	mv program "$1"
}

test_values() {
	local name floats='float|double|complex|vector|extended|union|spilled|ninth'
	target_aarch64
	compile_as by_gcc gcc values_abi.c -O2 -g "${GUARDED[@]}"
	compile_as by_clang clang values_abi.c -O0 -g -pg
	compile_as classes g++ values_classes.cpp -std=c++17 -O2 -g
	build values_by_hand
	in_guest 6.12-16k <<-'END'
		for name in by_gcc by_clang classes; do
			weft record --no-event -a -U ^__ -d $name.data ./$name
		done
		weft record --no-event --engine=uprobe -a -U ^__ -d probed.data ./by_gcc
		weft record --no-event -U ^__ -A many@arg3/u32%X0,arg1%x7 -A floats@fparg1/32,fparg5%d1,fparg3/80 \
			-R floats@retval/f80 -A open -T many@callsite -d by_hand.data ./values_by_hand
	END
	for name in by_gcc by_clang; do
		expect_as_commented values_abi.c -F main -d $name.data
	done
	expect_as_commented values_classes.cpp -F '(^|:)t_' -D 1 -d classes.data
	tree --no-libcall --no-comment -F main -d probed.data | sed 's/^ *//' >shown
	grep -vE "$floats" shown >exact
	commented_lines values_abi.c | grep -vE "$floats" | expect_text exact
	tree -d by_hand.data >shown
	expect_match shown 'many\(4294967294, 8\); /\* from .*values_by_hand.c:[0-9]+'
	expect_match shown 'floats\(1.500000, 2.500000, 3.500000\) = 7.500000;'
	expect_match shown 'open\("/no/such/file", O_CLOEXEC\|O_WRONLY\)'
}

# Each machine reads the other's trace, and its own, to the same text.
test_traces_read_the_same() {
	local views=('replay -f +time,tid,module' 'report -f total,self,call' graph 'dump --chrome')
	local trace view
	compile gcc values_abi.c -O2 -g
	weft record -a -d native.data ./program
	uftrace record -a -d folder -P . ./program
	target_aarch64
	compile gcc values_abi.c -O2 -g
	printf '%s\n' "${views[@]}" >views
	in_guest 6.1 <<-'END'
		weft record -a -k -d guest.data ./program
		for trace in native.data guest.data folder; do
			while read -r view; do
				weft $view -d $trace
			done <views >$trace.read
		done
	END
	for trace in native.data guest.data folder; do
		for view in "${views[@]}"; do
			# shellcheck disable=SC2086 # a command and its options
			"$WEFT" $view -d $trace
		done >here
		expect_match here 'after_union\(either\{...\}, 2.000000, 3\) = 6'
		expect_same here $trace.read
	done
}

test_the_kernel() {
	target_aarch64
	build visits
	build probes -idirafter "/usr/include/$HOSTTYPE-linux-gnu"
	GUEST_CPU=cortex-a57 in_guest 6.1 <<-'END'
		weft record -k -d visits.data ./visits
		weft record -E 'shop:(open|sale|stock)' -d probes.data ./probes
	END
	expect_visits -d visits.data
	expect_wakers -d visits.data
	tree -d visits.data >visited
	expect_match visited 'sys_mmap\('
	tree -d probes.data >fired
	expect_match fired 'shop:sale \(arg1=-3 arg2=200 arg3=-7 arg4=42\)'
	expect_match fired 'shop:stock \(arg1=9 arg2=2.500000\)'
}

# This guest has a PMU that counts instructions.
test_counters() {
	local instructions
	target_aarch64
	build known_work
	GUEST_CPU='cortex-a57 -icount shift=0,sleep=off' in_guest 6.1 <<-'END'
		weft record -T count_down@read=pmu-cycle ./known_work >said
	END
	instructions=$(cell instructions count_down)
	expect_that instructions "$instructions >= 4000000 && $instructions < 4040000"
	expect_text said <<<'the next descriptor is 3'
}

test_gates_memory_samples_and_attaching() {
	local options name
	target_aarch64
	build levels "${GUARDED[@]}"
	build leaky "${GUARDED[@]}"
	build spinner "${GUARDED[@]}"
	build spendthrift "${GUARDED[@]}" -DREQUESTS=50 "$ROOT/tests/programs/stack_walker.c"
	mv spendthrift stubless
	build spendthrift "${GUARDED[@]}" -DREQUESTS=50
	build obedient
	printf '%s\n' '-F middle -D 2' '-N inner' >gates
	in_guest 6.12-16k <<-'END'
		weft record --no-event -d whole.data ./levels
		while read -r options; do
			weft record --no-event $options -d "$options.data" ./levels
		done <gates
		weft record --memory -d leaky.data ./leaky
		weft record --sample=500 ./spinner plain aligned thread signalled alternate
		weft record --no-event --no-libcall --budget=0.2% -d budget.data ./spendthrift
		weft record --no-event --budget=0.2% -d stubless.data ./stubless

		mkfifo orders
		./obedient <orders >said &
		target=$!
		exec 3>orders
		until grep -q ^pid said; do usleep 10000; done
		weft record -p $target --engine=uprobe -P ^mix -d attached.data 2>attached 3>&- &
		until grep -q 'attached to' attached; do usleep 10000; done
		printf 'mix 30\n' >&3
		exec 3>&-
		wait
	END
	while read -ra options; do
		tree --no-libcall -d "${options[*]}.data" >gated
		tree --no-libcall -d whole.data "${options[@]}" | expect_text gated
	done <gates
	leaks -d leaky.data >leaked
	expect_match leaked '^3000 3 malloc lose_some main'
	expect_match leaked '^5 1 malloc strdup lose_in_libc main'
	expect_stacks burn "$FIRST;plain" "$FIRST;aligned;realign" "$THREAD;plain" \
		"$FIRST;signalled;.*;\[signal\];handler" "$FIRST;alternate;.*;\[signal\];handler"
	for name in budget stubless; do
		expect_calls 'main=1 request=50 afterwards=51' -d $name.data
		expect_match counted '^tiny\[dropped@'
	done
	expect_calls mix=30 -d attached.data
}

test_patching_a_running_process() {
	target_aarch64
	build obedient "${GUARDED[@]}"
	build crowded
	build aarch64_borrowed
	GUEST_CPU=max,pauth-impdef=on,sve-max-vq=2 in_guest "${SERIES:-6.12-16k}" <<-END
		rounds=${ROUNDS:-1}
		$(<"$ROOT/tests/guest/entering")
	END
	expect_calls 'obey=4 mix=57' -d obedient.data
	expect_calls mix=20 -F old_thread_work -d obedient.data
	expect_no_match obedient.said interrupted
	expect_match unasked.said 'accept that with --engine=inproc'
	expect_equal 'the sums of its code' "$(grep ^sum obedient.said | uniq | wc -l)" 3
	expect_equal 'those that differ' "$(grep ^sum obedient.said | sort -u | wc -l)" 2
	expect_calls 'tiny>=1' -d crowded.data
}

test_architectures_stay_in_their_folders() {
	local line
	for line in '#ifdef __x86_64__' '#include "arch/aarch64/words.h"' 'regs.rax = 0;' \
		'__asm__ volatile("isb");'; do
		echo "$line" >stray.c
		capture checked "$ROOT/scripts/check-portable" stray.c
		expect_status checked 1
	done
}
