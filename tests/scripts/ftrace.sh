# shellcheck shell=bash
# ftrace's way of working: LD_PRELOAD with no command in front, .fcf files, report --config.

LIBRARY=$(dirname "$WEFT")/libweft.so

build_hooked() {
	build "${1:-preloaded}" -O0 -finstrument-functions "${@:2}"
}

# Runs a command with my.fcf, if there is one. A file, unlike a pipe, lets nothing wait for weft.
preloaded() {
	local status=0 config=()
	[[ ! -e my.fcf ]] || config=(FTRACE=my.fcf)
	env "${config[@]}" LD_PRELOAD="$LIBRARY" "$@" >run.out 2>run.err || status=$?
	cat run.out ./*.stats >written 2>/dev/null || true
	echo $status >run.status
}

bare_log() {
	sed -E 's/^\[ *[0-9]+\] //; s/ \([0-9]+\.[0-9]{3} (us|ms|s)\)$/ (T)/' "$1"
}

# Without ids, padding and empty lines.
bare_tables() {
	sed -E '/^_*$/d; s/^(Process|Thread) [0-9]+/\1/; s/ +\|/|/g' "$@"
}

count_files() {
	find . -maxdepth 1 -name '*.stats' | wc -l
}

has_files() {
	(($(count_files) == $1))
}

test_live_log() {
	build_hooked
	preloaded ./preloaded
	expect_status run 0
	bare_log written >log
	expect_text log <<-'END'
		>> main
		  >> branch
		    >> leaf
		    << leaf (T)
		    >> leaf
		    << leaf (T)
		  << branch (T)
		  >> recurse
		    >> recurse
		      >> recurse
		      << recurse (T)
		    << recurse (T)
		  << recurse (T)
		  >> leaf
		  << leaf (T)
		<< main (T)
	END
	expect_text run.err </dev/null
	preloaded FTRACE=true ./preloaded
	expect_same log <(bare_log written)
	preloaded FTRACE=false ./preloaded
	expect_text written </dev/null
	preloaded FTRACE=False ./preloaded
	expect_status run 0
	expect_text written </dev/null
	preloaded FTRACE=/dev/fd/7 ./preloaded 7< <(echo trace=true)
	expect_same log <(bare_log written)
	preloaded ./preloaded deep
	expect_equal 'the lines of a deep log' "$(wc -l <written)" $((16 + 2 * 20001))
	expect_match written ' \[20001\] >> recurse$'
}

test_log_comes_while_the_program_runs() {
	build_hooked
	mkfifo hold
	LD_PRELOAD=$LIBRARY ./preloaded exec cat hold >log &
	at_exit kill $!
	await grep -q '<< branch' log
	: >hold
	wait $!
}

test_last_match_wins() {
	build_hooked
	cat >my.fcf <<-'END'
		trace=true
		ignore .*
		include ma|main|l.*|recurs
		include branch
		ignore b.*
		logger=tree/auto/%a%c
		ignore recurse
		logger=global/auto/%a%c
		ignore .*
		include recurse
	END
	preloaded ./preloaded threads
	bare_log run.out | uniq -c | sed -n '1,3s/^ *1 //p' >log
	expect_text log <<-'END'
		>> main
		  >> leaf
		  << leaf (T)
	END
	expect_no_match run.out 'branch|recurse|worker'
	expect_equal threads "$(cut -d ']' -f 1 run.out | sort -u | wc -l)" 3
	bare_tables ./*.stats >tables
	expect_text tables <<-'END'
		Process (preloaded): tree/auto
		Calls|Name|
		1|+ main|
		1|: + branch|
		2|: : + leaf|
		1|: + leaf|
		2|+ worker|
		2|: + branch|
		4|:   + leaf|
		Thread (preloaded)
		Calls|Name|
		1|+ main|
		1|: + branch|
		2|: : + leaf|
		1|: + leaf|
		Thread (preloaded)
		Calls|Name|
		1|+ worker|
		1|: + branch|
		2|:   + leaf|
		Thread (preloaded)
		Calls|Name|
		1|+ worker|
		1|: + branch|
		2|:   + leaf|
		Process (preloaded): global/auto
		Calls|Name|
		3|recurse|
		Thread (preloaded)
		Calls|Name|
		3|recurse|
		Thread (preloaded)
		Calls|Name|
		Thread (preloaded)
		Calls|Name|
	END

	weft record --no-libcall ./preloaded threads
	weft report --config my.fcf >reported
	expect_same tables <(bare_tables reported)
}

test_cxx_names() {
	build_hooked preloaded_names
	printf '%s\n' 'logger=tree/auto/%a%c' 'ignore twice.*' 'include twice<double>' >my.fcf
	preloaded ./preloaded_names
	bare_tables written | sed -n 3,6p >tables
	expect_text tables <<-'END'
		1|+ main|
		2|: + same|
		1|: + same|
		1|:   + twice<double>|
	END
}

test_patterns_as_users_type_them() {
	echo 'struct A { void operator()() {} }; int main() { A()(); }' |
		g++ -finstrument-functions -x c++ - -o functor
	printf '%s\n' 'logger=global/auto/%a%b' 'ignore .*' 'include A::operator()' 'include mian' \
		'ignore absent' >my.fcf
	preloaded ./functor
	expect_match written '^1 +\|A::operator\(\) '
	weft record ./functor
	weft report --config my.fcf >/dev/null 2>said
	expect_equal 'messages' "$(wc -l <said)" 1
	expect_match said "'include mian' matches no function"
	expect_same said run.err
}

# The figures are those of weft report on the same trace.
test_every_column() {
	local letters=%a%b%c%d%e%f%g%h%i%j%k%l%m%n%o%p%q%r%s%t
	needs python3
	build_hooked preloaded -no-pie
	printf '%s\n' format=json "logger="{global/second,tree/ticks}"/$letters" >my.fcf
	preloaded ./preloaded threads
	weft record --memory --srcline --no-libcall ./preloaded threads
	weft report --config my.fcf >config.json
	weft report --format=json -f total,self,call,overhead,total-net,self-net,alloc,allocs >report.json
	python3 - "$(nm preloaded | awk '$3 == "leaf" { print $1 }')" \
		"$(grep -n 'the allocation' "$ROOT/tests/programs/preloaded.c" | cut -d : -f 1)" \
		"$(weft info | sed -n 's/.*clock rate *: \(.*\) MHz/\1/p')" <<-'END'
			import json, sys
			address, line, megahertz = int(sys.argv[1], 16), int(sys.argv[2]), float(sys.argv[3])
			for path in "written", "config.json":
			    [process] = json.load(open(path))["processes"]
			    flat, tree = process["loggers"]
			    rows = {row["name"]: row for row in flat["rows"]}
			    leaf = rows["leaf"]
			    assert [leaf[key] for key in ("calls", "alloc_size", "alloc_num", "free_num")] == [7, 700, 7, 7], leaf
			    assert int(leaf["address"], 16) == address, leaf
			    assert leaf["source"].endswith(f"preloaded.c:{line - 2}"), leaf
			    assert leaf["alloc_source"].endswith(f"preloaded.c:{line}"), leaf
			    assert leaf["total_alloc_time"] > 0 and rows["main"]["inst_total_time"] > 0
			    assert [[row["alloc_size"] for row in thread["rows"] if row["name"] == "leaf"]
			            for thread in flat["threads"]] == [[300], [200], [200]]
			    assert [row["depth"] for row in tree["rows"]] == [0, 1, 2, 1, 2, 3, 1, 0, 1, 2]
			for want in json.load(open("report.json"))["functions"]:
			    if not want["call"]:
			        continue
			    got = rows.pop(want["name"])
			    for total, mean, ns in (("total_time", "avg_time", want["total"]),
			            ("total_scope_time", "avg_scope_time", want["self"]),
			            ("inst_total_time", "inst_avg_time", want["overhead"]),
			            ("inst_total_scope_time", "inst_avg_scope_time", want["self"] - want["self-net"]),
			            ("real_total_time", "real_avg_time", want["total-net"])):
			        assert round(got[total] * 1e9) == ns, (total, got, want)
			        assert abs(got[mean] * 1e9 - ns / want["call"]) < 0.51, (mean, got, want)
			    assert (got["calls"], got["alloc_size"]) == (want["call"], want["alloc"]), (got, want)
			    if want["name"] == "main":
			        assert abs(tree["rows"][0]["total_time"] - want["total"] * megahertz / 1000) < 2
			assert not rows, rows
		END
}

test_file_as_users_save_it() {
	build_hooked
	weft record ./preloaded
	printf '%s\n' logger=tree/second/%a%c%d%e%f%g%h%i%j%k%l%m%n 'ignore branch' >clean.fcf
	{
		printf '\xef\xbb\xbf # a comment\r\n\r\n\tLogger = Tree / SECOND / %%A %%name%%TOTALTIME'
		printf %%%s AvgTime TotalScopeTime AvgScopeTime Inst{Total,Avg}Time Inst{Total,Avg}ScopeTime \
			Real{Total,Avg}Time Address
		printf ' # all\r\nFORMAT= Text\r IGNORE\t branch \t'
	} >typed.fcf
	weft report --config clean.fcf >clean
	weft report --config typed.fcf >typed
	expect_same clean typed
	expect_match clean '^Calls  \|Name +\|Total T +\|Call T +\|'
	expect_match clean '^3      \|: \+ leaf +\|0\.[0-9]{9}  \|'
	weft report --config "$ROOT/examples/ftrace.fcf" 2>refusal && fail 'it has no allocations'
	expect_match refusal 'record with --memory'
}

test_bad_file_stops_the_program() {
	local line
	build_hooked
	for line in trace=yes format=xml logger=tree logger=list/auto/%a logger=tree/hour/%a \
		logger=tree/auto/ logger=tree/auto/%a%z logger=tree/auto/%a% 'include (' ignore \
		'exclude main' 'include (a{999}){999}'; do
		printf '# first\r\n\r\n%s\r\n' "$line" >my.fcf
		preloaded ./preloaded state
		expect_status run 1
		expect_text written </dev/null
		expect_match run.err '^weft: my.fcf, line 3: '
	done
	expect_refusal 'my.fcf, line 3' report --config my.fcf
	preloaded FTRACE=missing.fcf ./preloaded
	expect_status run 1
	expect_match run.err 'missing.fcf: No such file'

	# An editor must still start.
	preloaded cat my.fcf
	expect_same my.fcf run.out
}

test_all_is_written_however_it_ends() {
	local ending words
	build_hooked
	ulimit -c 0
	printf '%s\n' trace=true 'ignore leaf|branch' logger=global/auto/%a%b >my.fcf
	for ending in '0 busy' '7 _exit' '139 crash' '134 abort' '143 raise 15' '1 exec false'; do
		read -ra words <<<"$ending"
		preloaded ./preloaded "${words[@]:1}"
		expect_status run "${words[0]}"
		expect_match written '^\[ *[0-9]+\]   << recurse'
		expect_match written '^3 +\|recurse'
		expect_no_match written Note
		rm ./*_preloaded.stats
	done
	preloaded ./preloaded raise 9
	expect_status run 137
	await grep -qE '^3 +\|recurse' -r --include='*.stats' .
}

test_program_is_left_as_it_was() {
	local mode
	build_hooked
	echo logger=tree/auto/%a%c >my.fcf
	trap '' USR1
	for mode in exec adopt; do
		preloaded FTRACE=false ./preloaded $mode ./preloaded state <&- 7<my.fcf
		mv run.out untraced
		# The first image stays out of it, so that the second starts the recorder.
		preloaded FTRACE=false ./preloaded $mode /usr/bin/env FTRACE=my.fcf ./preloaded state <&- 7<my.fcf
		expect_same untraced run.out
	done
	expect_match run.out '^wait 1$'
	expect_equal files "$(count_files)" 2

	preloaded sh -c 'echo $$ >pid; exec ./preloaded'
	ls "$(<pid)"_[0-9]*-[0-9]*_preloaded.stats >/dev/null
}

test_one_file_for_each_process() {
	build_hooked
	echo logger=tree/auto/%a%c >my.fcf
	preloaded ./preloaded fork
	expect_status run 0
	expect_equal 'files when the child had ended' "$(wc -l <seen)" 1
	expect_equal files "$(count_files)" 2
	bare_tables "$(<seen)" | sed -n 3,4p >child
	printf '%s\n' '0|+ main|' '1|: + leaf|' | expect_text child
	rm ./*.stats

	preloaded ./preloaded kill
	expect_equal 'trees with a killed child' "$(grep -c ^Process written)" 2
	rm ./*.stats

	preloaded ./preloaded exec ./preloaded
	expect_equal 'files after an exec' "$(count_files)" 1
	expect_match written '^2 +\|\+ main'
	rm ./*.stats

	printf 'all:\n\t@./preloaded; ./preloaded | cat\n' >Makefile
	preloaded make -s
	expect_status run 0
	expect_equal 'files under make' "$(count_files)" 2
	rm ./*.stats

	preloaded "$WEFT" record ./preloaded
	expect_calls 'main=1 leaf=3'
	expect_equal 'files under weft record' "$(count_files)" 0
	expect_text run.err </dev/null
}

test_daemon_keeps_no_pipe_open() {
	build_hooked
	printf '%s\n' trace=true logger=tree/auto/%a%c >my.fcf
	mkfifo hold
	at_exit dd if=/dev/null of=hold oflag=nonblock
	FTRACE=my.fcf LD_PRELOAD=$LIBRARY ./preloaded daemon hold 2>&1 | cat >log
	expect_match log '<< main'
	expect_equal 'files while the daemon runs' "$(count_files)" 1
	: >hold
	await has_files 2
}

test_reader_of_the_log_leaves() {
	build_hooked
	printf '%s\n' trace=true logger=global/auto/%a%b >my.fcf
	FTRACE=my.fcf LD_PRELOAD=$LIBRARY ./preloaded deep | head -n 1 >log
	expect_match ./*.stats '^20004 +\|recurse'
}

test_program_without_hooks() {
	build preloaded -O0
	preloaded ./preloaded
	expect_text written </dev/null
	preloaded FTRACE_PROGRAM=preloaded ./preloaded
	expect_equal calls "$(grep -c '>> leaf' written)" 3
	build preloaded -O0 -pg -fno-plt
	preloaded ./preloaded
	expect_equal 'calls with -pg' "$(grep -c '>> leaf' written)" 3
}

test_finds_the_recorder_or_says_so() {
	local folder
	build_hooked
	mkdir -p usr/{bin,lib/weft}
	cp "$LIBRARY" usr/lib/weft
	cp "$LIBRARY" usr/lib
	LIBRARY=usr/lib/weft/libweft.so preloaded ./preloaded _exit
	expect_status run 7
	expect_match run.err 'cannot run the command weft'
	expect_match run.err 'runs untraced'
	cp "$WEFT" usr/bin/weft
	ln -s usr/lib/weft/libweft.so .
	for folder in usr/lib/weft usr/lib .; do
		LIBRARY=$folder/libweft.so preloaded ./preloaded
		expect_match written '<< main'
	done
	preloaded TMPDIR=missing ./preloaded _exit
	expect_status run 7
	expect_match run.err 'set TMPDIR'
}

test_planted_links_are_not_followed() {
	build_hooked
	echo logger=tree/auto/%a%c >my.fcf
	echo precious >victim
	# shellcheck disable=SC2016 # for the inner shell
	preloaded bash -c 'for ((at = EPOCHSECONDS; at < EPOCHSECONDS + 60; at++)); do
		printf "$$_%(%Y%m%d-%H%M%S)T_preloaded.stats\n" $at
	done | xargs -n 1 ln -s victim; exec ./preloaded'
	echo precious | expect_text victim
	expect_match ./*.1_preloaded.stats '\+ main'
	expect_equal mode "$(stat -c %a ./*.1_preloaded.stats)" 600
}

test_program_gives_up_root() {
	needs_root
	build_hooked
	echo logger=global/auto/%a%b >my.fcf
	preloaded ./preloaded setuid
	expect_status run 0
	expect_match written '^4 +\|leaf'
}

test_pid_namespaces() {
	unshare -Urpf true || skip 'it needs a user namespace'
	build_hooked
	echo logger=global/auto/%a%b >my.fcf
	preloaded unshare -Urpf --mount-proc ./preloaded state
	expect_match written '^wait 1$'
	expect_match written '^3 +\|leaf'
	rm ./*.stats

	preloaded ./preloaded exec unshare -Urpf ./preloaded
	await grep -q 'Process 1 ' -r --include='*.stats' .
}

test_library_with_hooks_opened_later() {
	echo 'int plugin(void) { return 0; }' >plugin.c
	cat >host.c <<-'END'
		#include <dlfcn.h>
		int main(void) { return ((int (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin"))(); }
	END
	gcc -shared -fPIC -finstrument-functions plugin.c -o plugin.so
	gcc host.c -o host
	preloaded ./host
	expect_status run 0
	expect_match run.err 'not traced.*FTRACE_PROGRAM'
	preloaded FTRACE_PROGRAM=host ./host
	expect_match written '<< plugin'
}

test_recorder_dies() {
	local program
	build_hooked
	mkfifo hold
	echo logger=global/auto/%a%b >my.fcf
	FTRACE=my.fcf LD_PRELOAD=$LIBRARY ./preloaded exec cat hold 2>errors &
	program=$!
	at_exit kill $program
	exec 7>hold
	# Of the two that serve this program, the newer is the drainer.
	kill -KILL "$(pgrep -nf -- "^weft --preloaded $program ")"
	exec 7>&-
	wait $program
	await grep -q 'unfinished' errors
}

test_exec_in_a_sandbox() {
	build_hooked
	preloaded ./preloaded sandbox ./preloaded _exit
	expect_status run 7
	await grep -q 'was executed is not traced' run.err
}
