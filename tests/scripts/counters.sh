# shellcheck shell=bash
# The trigger read=, and report's columns for counters and for the time off the CPU.

# shellcheck disable=SC2034
EVENTS=yes

# cell FIELD FUNCTION [OPTION...]
cell() {
	weft report --format=csv -f "$1" "${@:3}" | awk -F , -v name="$2" '$2 == name { print $1 }'
}

# expect_about WHAT GOT WANTED: the hooks' own memory adds a little.
expect_about() {
	expect_that "$1" "${2:-0} >= $3 * 9 / 10 && ${2:-0} <= $3 * 11 / 10"
}

record_counted() {
	build counted
	capture untraced ./counted
	capture traced unprivileged "$WEFT" record "$@" ./counted
	expect_unharmed
	expect_text traced.err </dev/null
}

test_faults_and_memory_without_root() {
	record_counted -T 'fill|descend@read=page-fault,read=proc/statm'
	tree -F fill -D 1 --no-sched | sed 's/[0-9]\+/N/g; 6,$d' >first
	expect_text first <<-END
		fill() {
		  /* read:proc/statm (vmsize=NKB vmrss=NKB shared=NKB) */
		  /* read:page-fault (major=N minor=N) */
		  /* diff:proc/statm (vmsize=+NKB vmrss=+NKB shared=+NKB) */
		  /* diff:page-fault (major=+N minor=+N) */
	END
	expect_equal "mapped" "$(tree -F fill | grep -c 'vmsize=+4000KB')" 4
	expect_about "fill's faults" "$(cell minor-faults fill)" 4000
	expect_about "a recursion's, once" "$(cell minor-faults descend)" 1000
	expect_about "under -D" "$(cell minor-faults descend -D 2)" 1000
	expect_about "fill's memory" "$(cell anon-growth fill)" 16000
	expect_equal "a hidden call's" "$(cell minor-faults work -H fill)" ''
	capture absent weft report -f cycles
	expect_match absent.err 'record with -T FUNC@read=pmu-cycle'
}

# The pairs count page faults here, so this holds on machines without a PMU too.
test_perf_counters_keep_no_descriptor() {
	needs_unprivileged_perf
	WEFT_SOFTWARE_PMU=1 record_counted -T 'fill@read=pmu-cycle,read=pmu-branch'
	expect_about "the second of one pair" "$(cell instructions fill)" 4000
	expect_about "and of another" "$(cell branch-misses fill)" 4000
	expect_equal "the first" "$(cell cycles fill)" 0
}

test_hardware_counters_count_or_are_refused() {
	needs_unprivileged_perf
	build counted
	capture traced weft record -T fill@read=pmu-cycle ./counted
	if [[ $(<traced.status) == 0 ]]; then
		expect_that "instructions" "$(cell instructions fill) >= 4000"
	else
		expect_match traced.err '^weft: cannot trace ./counted: read=pmu-\* needs'
	fi
}

test_what_cannot_be_counted_is_said() {
	build counted -finstrument-functions
	capture traced weft record -T fill@read=page-fault ./counted
	expect_match traced.err 'no difference for some calls'
	expect_refusal 'read= needs libweft.so' record --engine=uprobe -T fill@read=page-fault ./counted
}

test_off_cpu_column() {
	local slept preempted
	needs_unprivileged_perf
	record_counted
	slept=$(cell total linux:schedule -F descend)
	preempted=$(cell total 'linux:schedule (pre-empted)' -F descend)
	expect_that "it slept" "slept > 0"
	expect_equal "a recursion's, once" "$(cell off-cpu descend)" $((slept + ${preempted:-0}))
	expect_equal "a function that never sleeps" "$(cell off-cpu idle --no-sched-preempt 2>note)" 0
	expect_match note 'pass the filters'
	weft report --task -f off-cpu -s off-cpu --format=csv >tasks
	expect_match tasks '^[1-9][0-9]*,counted$'
	weft record --no-sched -d blind.data ./counted >/dev/null
	expect_equal "without scheduling" "$(cell off-cpu descend -d blind.data 2>note)" ''
	expect_match note 'no scheduling events'
}
