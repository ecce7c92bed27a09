# shellcheck shell=bash
# The text that weft prints is laid out as uftrace's is, so habits and scripts carry over.

# Blanks out what differs between two runs, and keeps every column where it is.
mask() {
	sed -E 's/[ 0-9]{3}\.[0-9]{3} (us|ms| s)/___.___ __/g
		s/[ 0-9]{7}[0-9]\.[0-9]{9}/________._________/
		s/\[[ 0-9]{6,7}\]/[tid]/
		s/\(0x[0-9a-f]*\)$/(address)/
		s/session: [0-9a-f]*/session/'
}

# record_both PROGRAM
record_both() {
	needs uftrace
	weft record "$1" >/dev/null
	uftrace record --no-event "$1" >/dev/null
}

# Reads a command on each line, and compares the two tracers' output.
expect_same_layouts() {
	local command
	while read -ra command; do
		echo "comparing: ${command[*]}" >&2
		uftrace "${command[@]}" | mask >uftrace.out
		weft "${command[@]}" | mask >weft.out
		expect_match weft.out '[a-z]'
		expect_same uftrace.out weft.out
	done
}

record_shape() {
	build shape -pg -DNAP_MS=1
	record_both ./shape
}

test_replay() {
	record_shape
	expect_same_layouts <<-END
		replay -F main
		replay -F main -f none
		replay -F main -f tid
		replay -F main -f +time
		replay -F main -f duration,elapsed,delta
		replay -F handle -N churn -D 2
		replay -F main --no-libcall
		replay -F main --no-merge
		replay -F main --no-comment
	END
}

test_report() {
	record_shape
	expect_same_layouts <<-END
		report -F handle -s func
		report -F handle -s call,func
		report -F handle -s func -f call
		report -F handle -s func -f self,total
		report -F handle -s func --avg-total
		report -F handle -s func --avg-self
	END
}

test_graph() {
	record_shape
	expect_same_layouts <<-END
		graph -F main
		graph -F main -f none
		graph -F main -f total,self
		graph -F main -D 2
		graph -F main store
	END
}

test_demangling() {
	build names -pg
	record_both ./names
	expect_same_layouts <<-END
		replay -F main
		replay -F main --demangle=no
		replay -F main --demangle=full
		replay -F shop::checkout
	END
}

test_tasks() {
	build two_threads -pg
	record_both ./two_threads
	uftrace report --task | head -n 2 >uftrace.out
	weft report --task >weft.out
	head -n 2 weft.out | expect_text uftrace.out
	expect_equal "the number of tasks" "$(grep -c two_threads weft.out)" 2
}

test_info() {
	record_shape
	uftrace info | grep -E '^# (kernel version|hostname|number of tasks|exe image|build id|exit s)' |
		sort >uftrace.out
	weft info | { grep -xFf uftrace.out || true; } | sort >weft.out
	expect_same uftrace.out weft.out
}

test_live_is_the_default_and_leaves_no_file() {
	record_shape
	{ ./shape && weft replay -F main; } | mask >wanted.out
	rm weft.data
	weft -F main ./shape | mask >weft.out
	expect_same wanted.out weft.out
	[[ ! -e weft.data ]] || fail "live left a trace behind"
}
