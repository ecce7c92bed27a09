# shellcheck shell=bash
# weft dump: each format is read by a program that its users would give it to.

# is FILE: standard input has the same text.
is() {
	local actual
	actual=$(mktemp)
	cat >"$actual"
	expect_text "$actual" <"$1"
}

# sql QUERY [OPTION...] queries the CSV, as the table "calls".
sql() {
	weft dump --format=csv "${@:2}" >calls.csv
	sqlite3 -bail :memory: '.import --csv calls.csv calls' "$1" 2>&1
}

# Prints "TID START TOTAL NAME" for each stretch that Chrome's events pair up to.
chrome_slices() {
	weft dump --chrome "$@" | jq -r 'foreach (.traceEvents[] | select(.ph == "B" or .ph == "E")) as $e (
		{}; ($e.tid // $e.pid | tostring) as $tid | ($e.ts * 1000 | round) as $ns |
		if $e.ph == "B" then .[$tid] += [[$ns, $e.name]] | .out = null
		elif .[$tid][-1][1] != $e.name then error("unpaired")
		else .out = "\($tid) \(.[$tid][-1][0]) \($ns - .[$tid][-1][0]) \($e.name)" | .[$tid] |= .[:-1]
		end; .out // empty)' | sort
}

decode_perfetto() {
	protoc -I "$ROOT/tests/scripts" --decode=Trace perfetto.proto
}

# Leaves the packets, unpacked and decoded, in the file "packets".
unpack_perfetto() {
	weft dump --format=perfetto "$@" | decode_perfetto | python3.11 -c '
import ast, sys, zlib
for line in sys.stdin:
    if line.startswith("  compressed: "):
        sys.stdout.buffer.write(zlib.decompress(ast.literal_eval("b" + line[14:])))' |
		decode_perfetto >packets
	expect_no_match packets '^ *[0-9]+(:| \{)'
}

# The same as chrome_slices, for plain names.
perfetto_slices() {
	unpack_perfetto "$@"
	awk '$1 == "now:" { now = $2; split("", names) }
		$1 == "tid:" { tid = $2 }
		$1 == "id:" { id = $2 }
		$1 == "name:" { split($0, parts, "\""); names[id] = parts[2] }
		$1 == "timestamp:" { now += $2 }
		$1 == "name_id:" && type == "BEGIN" { start[++depth] = now; open[depth] = names[$2] }
		$1 == "type:" && (type = $2) == "END" {
			printf "%s %.0f %.0f %s\n", tid, start[depth], now - start[depth], open[depth]
			depth--
		}' packets | sort
}

# pprof_flat TYPE [OPTION...] prints "NAME<tab>AMOUNT" for each function that has any.
pprof_flat() {
	weft dump --format=pprof "${@:2}" >profile.gz
	go tool pprof -top -nodefraction=0 -unit=ns -sample_index="$1" profile.gz 2>pprof.err |
		sed -nE 's/^ *([1-9][0-9]*)(ns)? +\S+% +\S+% +\S+ +\S+% +(.*)/\3\t\1/p' | sort
	expect_equal 'what pprof said' "$(<pprof.err)" ''
}

# report_field FIELD [OPTION...] prints the same from weft report.
report_field() {
	weft report --format=csv -f "$@" | sed -nE 's/^([1-9][0-9]*),(.*)/\2\t\1/p' | sort
}

folded_self() {
	weft dump --flame-graph "$@" | sed -E 's/.*;//; s/ ([0-9]+)$/\t\1/' |
		awk -F '\t' '{ sums[$1] += $2 } END { for (name in sums) printf "%s\t%.0f\n", name, sums[name] }' |
		sort
}

svg_titles() {
	xmllint --xpath '//*[local-name() = "title"]/text()' "$1" |
		sed 's/&lt;/</g; s/&gt;/>/g; s/&amp;/\&/g'
}

# All formats say what weft report does, with these options.
expect_agreement() {
	report_field self "$@" >times.txt
	expect_match times.txt .
	folded_self --sample-time=1ns "$@" | is times.txt
	pprof_flat wall "$@" | is times.txt
	sql "select function || char(9) || sum(self_ns) from calls group by function
		having sum(self_ns)" "$@" | sort | is times.txt
	chrome_slices "$@" >slices
	perfetto_slices "$@" | is slices
}

test_formats_agree() {
	local options
	needs jq sqlite3 protoc go python3.11
	build two_threads -pg
	EVENTS=1 weft record ./two_threads >/dev/null
	for options in '' '-N churn -D 3' "-r $(sql 'select min(start_ns + total_ns / 2) / 1e9 from calls
			where function = "main"' | xargs printf %.9f)~"; do
		# shellcheck disable=SC2086
		expect_agreement $options
		# shellcheck disable=SC2086
		sql "select printf('%s %s %s %s', tid, start_ns, total_ns, function) from calls
			where kind != 'event'" $options | sort | is slices
	done
}

test_coroutines_and_forks() {
	local name
	needs jq sqlite3 protoc go python3.11
	for name in coroutine_migrates nesting_fork; do
		gcc -O2 -pg -pthread "$ROOT/tests/scenarios/$name.c" -o $name
		weft record ./$name >/dev/null
		expect_agreement
		report_field call >counts
		pprof_flat calls | is counts
		sql "select function || char(9) || count(*) from calls where began = '' group by function" |
			sort | is counts
		expect_equal 'rows without their parent' "$(sql "select count(*) from calls
			where parent != '' and parent not in (select id from calls)")" 0
	done
	expect_equal 'what the child inherits' \
		"$(sql "select function from calls where began = 'inherited' and depth = '0'")" main
}

test_other_kinds_of_traces() {
	local trace
	needs jq sqlite3 protoc go python3.11
	build leaky -pg
	build flying -pg
	weft record -d python python3.11 "$ROOT/tests/programs/python/shapes.py" >/dev/null
	weft record -d memory --memory ./leaky >/dev/null
	weft record -d flight --flight=64K ./flying 400000 >/dev/null 2>&1
	for trace in python memory 'flight -D 2'; do
		# shellcheck disable=SC2086
		expect_agreement -d $trace 2>"${trace% -*}.err"
	done
	expect_match flight.err "flight recorder's snapshot"
	build leaky
	weft record --memory ./leaky >/dev/null
	weft dump --graphviz >arrows
	expect_match arrows '"main" -> "lose_some" \[xlabel = "10 blocks"\]'
}

test_layouts_are_uftraces() {
	local format
	needs uftrace
	build shape -pg
	uftrace record -d folder --no-event ./shape >/dev/null
	for format in '' '-F store --'{chrome,'flame-graph --sample-time=1ns',graphviz,mermaid}; do
		# Addresses are the file's in weft, and arrows between the same two functions are one.
		for tracer in uftrace weft; do
			# shellcheck disable=SC2086
			$tracer dump -d folder $format |
				grep -E '^([0-9]|[]{][",]|digraph|store|flowchart|  +[0-9"].* --?> ?)' | sed -E 's/\([0-9a-f]+\)//' >$tracer.out
		done
		expect_match weft.out usleep
		expect_same uftrace.out weft.out
	done
}

# Functions with names as awkward as their strings. The file "names" has them as they are shown.
record_awkward() {
	local long
	long=$(printf 'é%.0s' {1..9000})
	build awkward -pg -fno-ipa-icf
	objcopy awkward --redefine-sym 'quoted=say "a", \;' --redefine-sym 'markup=</script>]]>&lt;%%{' \
		--redefine-sym $'lines=one\ntwo' --redefine-sym 'formula==cmd|x' \
		--redefine-sym $'invalid=\xff\xef\xbf\xbf' --redefine-sym "endless=$long"
	mv awkward $'a"<\xff\n'
	weft record --no-libcall -A '.@arg1/s' -R '.@retval/s' -A 'main@arg1/i32' -R 'main@retval/i32' \
		$'./a"<\xff\n'
	printf '%s\n' 'say "a", \;' '</script>]]>&lt;%%{' 'one\x0atwo' '=cmd|x' '\xff\xef\xbf\xbf' "$long" >names
	printf '%s\n' '"a \"b\", \\"' '"</script>]]><!--&amp;"' '"one\ntwo\r"' '"=1+1"' \
		'"\xff\xc3 \xef\xbf\xbf é"' '""' >texts
}

test_names_stay_text_on_terminals() {
	local view name=$'\e[2J\x9b\xe2\x80\xae'
	build shape -pg
	objcopy shape "p$name" --redefine-sym "parse=f$name"
	weft record "./p$name" "$name" >/dev/null
	for view in 'replay -f +task,module' report 'report --task' 'report --format=html' graph \
		'graph --task' info 'info --task' 'info --symbols' dump; do
		# shellcheck disable=SC2086
		weft $view &>shown
		expect_match shown '\\x1b\[2J\\x9b'
		expect_equal "raw bytes of $view" "$(LC_ALL=C tr -d '\t\n -~' <shown)" ''
	done
	expect_refusal '\\x1b\[2J\\x9b\\xe2' report -d "$name"
}

test_names_stay_text_in_lists() {
	local format
	needs jq sqlite3 protoc python3.11
	record_awkward
	for format in chrome csv flame-graph svg graphviz mermaid mermaid-text; do
		weft dump --format=$format | iconv -f UTF-8 -t UTF-8 >$format
	done
	expect_no_match chrome '<'
	jq -r '.traceEvents[] | select(.ph == "B" and .name != "main") | .name' chrome | is names
	jq -r '.traceEvents[] | select(.ph == "E" and .name != "main") | .args.retval' chrome |
		is texts
	sql "select function from calls where depth = '1'" | is <(sed "s/^=/'=/" names)
	sql "select arguments from calls where depth = '1'" | is texts
	unpack_perfetto
	# protoc writes strings as C does.
	sed -nE 's/^ *name: "(.*)"/\1/p' packets | tail -n +2 | while read -r text; do
		# shellcheck disable=SC2059
		printf "${text//%/%%}\n"
	done | is names
}

test_names_stay_text_in_graphs() {
	needs jq dot xmllint go
	record_awkward
	pprof_flat calls | cut -f 1 | grep -vx main | is <(sort names)
	weft dump --flame-graph --sample-time=1ns | sed -nE 's/^main;([^;]*) [0-9]+$/\1/p' |
		is <(sed 's/;/\\x3b/g' names)
	weft dump --graphviz | dot -Tjson | jq -r '.objects[2:][]._ldraw_[].text // empty' |
		is names
	weft dump --format=svg >flame.svg
	expect_equal 'scripts' "$(xmllint --xpath 'count(//*[local-name() = "script"])' flame.svg)" 1
	svg_titles flame.svg | grep -Fxf names >drawn
	# A call of a few nanoseconds may be too narrow, if main was pre-empted.
	expect_that 'names in the picture' "$(wc -l <drawn) == 6 || $(grep -c 'narrow]' flame.svg) > 0"
	weft dump --format=mermaid-text >chart
	expect_equal 'arrows' "$(grep -cE '^  \w+\["[^"<>&%]+"\] -->\|1\| \w+\["[^"<>&%]+"\];$' chart)" 7
	weft dump --mermaid >page
	expect_equal 'scripts' "$(grep -c '</script>' page)" 2
}

test_values_sources_and_counters() {
	needs jq sqlite3 protoc go python3.11
	build shape -pg
	weft record --srcline -A handle@arg1/i32 -T nap@read=page-fault -W var:sum ./shape >/dev/null
	weft dump --chrome >json
	jq -r '.traceEvents[] | select(.ph == "B" and .name == "handle") | .args | "\(.arguments) \(.srcline)"' \
		json | sed 's| .*/| |' | is <(printf '(%s) shape.c:28\n' 0 1)
	jq -r '.traceEvents[] | select(.ph == "C") | .args | keys[]' json | sort -u |
		is <(printf '%s\n' major minor sum)
	expect_equal 'instants with a tid' \
		"$(jq -c '[.traceEvents[] | select(.ph == "i") | [.name, .tid == .pid]]' json)" \
		'[["diff:page-fault",true]]'
	unpack_perfetto
	expect_match packets 'track_name: "read:page-fault minor"'
	expect_match packets 'line: 28'
	sed -n 's/^ *level: //p' packets | is <(jq '.traceEvents[] | select(.ph == "C") | .args[]' json)
	expect_equal arguments "$(sql "select group_concat(arguments) from calls where function = 'handle'")" 0,1
	expect_equal --no-args "$(sql "select count(*) from calls where arguments != ''" --no-args)" 0
	weft dump --format=pprof >profile.gz
	go tool pprof -raw profile.gz >raw
	expect_match raw ' handle .*shape\.c:28 '
	expect_match raw "^1: .*/shape $(readelf -n shape | sed -n 's/.*Build ID: //p') \[FN\]\[FL\]\[LN\]"
	weft dump --debug -F handle -D 1 >raw
	expect_match raw ': \[args \] 1$'
	expect_match raw '^ <0000000000000000>:( +[0-9a-f]{2}){16}$'
}

test_deep_recursion() {
	local format
	needs xmllint
	build recursing -pg
	weft record --no-libcall ./recursing 100000
	ulimit -S -s 1024
	for format in raw chrome perfetto csv flame-graph svg pprof graphviz mermaid; do
		weft dump --format=$format >$format 2>$format.err
		expect_that "the size of $format" "$(stat -c %s $format) < 20000000"
	done
	expect_match svg.err 'stacks deeper than 1024'
	expect_match svg 'Note: stacks deeper than 1024'
	xmllint --noout svg
	expect_match flame-graph ';descend;\[deeper calls\];descend [0-9]+$'
	expect_match graphviz '"descend" -> "descend" \[xlabel = "99999"\]'
	folded_self --sample-time=1ns 2>/dev/null | is <(report_field self)
}

test_samples_are_called_samples() {
	local format
	needs jq go protoc python3.11 sqlite3
	needs_unprivileged_perf
	echo 'int main(void) { extern long clock(void); while (clock() < 50000) for (volatile int i = 0; i < 99999; i++); }' |
		gcc -x c - -o spin
	weft record --sample ./spin
	for format in raw chrome csv svg graphviz mermaid mermaid-text; do
		weft dump --format=$format >$format
		expect_match $format 'sample'
		expect_no_match $format '[0-9] calls?\b'
	done
	unpack_perfetto
	expect_match packets 'category: "sample"'
	report_field self-samples >samples
	expect_match samples main
	pprof_flat samples | is samples
	folded_self | is samples
}

test_differences() {
	needs xmllint
	build recursing -pg
	weft record -d two --no-libcall ./recursing 2
	weft record -d three --no-libcall ./recursing 3
	weft graph -d two --diff three -f none | sed -n '/recursing$/,$p' | grep -v '^#' >got
	expect_text got <<-'END'
		   (1) recursing
		   (1) main
		   (1) descend
		   (1) descend
		    +-(1 -> 0) bottom
		    | 
		    +-(0 -> 1) descend
		      (0 -> 1) bottom

	END
	weft dump -d two --diff three --flame-graph --sample-time=1ns >both
	awk '$2 { print $1, $2 }' both | is <(weft dump -d two --flame-graph --sample-time=1ns)
	awk '$3 { print $1, $3 }' both | is <(weft dump -d three --flame-graph --sample-time=1ns)
	weft dump -d two --diff three --format=svg >flame.svg
	svg_titles flame.svg >titles
	expect_match titles '^[0-9.]+ [um]s → [0-9.]+ [um]s \([-+][0-9.]+%\), 1 call → 1 call$'
	expect_refusal 'cannot show a --diff' dump -d two --diff three --chrome
	expect_refusal missing dump -d two --diff missing --format=svg
	expect_refusal 'drop --task' graph -d two --diff three --task
}

test_a_diff_finds_its_function_in_either_trace() {
	build recursing -pg
	build shape -pg
	weft record -d before --no-libcall ./recursing 2
	weft record -d after --no-libcall ./shape >/dev/null
	weft graph -d before --diff after -f none '^(nap|bottom)$' | grep -F -- '->' |
		is <(printf '   %s\n' '(1 -> 0) bottom' '(0 -> 1) nap')
	expect_refusal "'absent' matches no function" graph -d before --diff after absent
}

test_pprof_starts_at_one_moment_in_every_zone() {
	local before=$EPOCHSECONDS start
	needs go
	build shape -pg
	TZ=EAST-5:30 weft record ./shape >/dev/null
	TZ=WEST+8 weft dump --format=pprof >profile.gz
	start=$(date +%s -d "$(TZ=UTC go tool pprof -raw profile.gz | sed -n 's/^Time: \(.*\) UTC$/\1/p')")
	# time() may lag by a tick.
	expect_that 'the start' "$before - 1 <= $start && $start <= $EPOCHSECONDS"
}

test_svg_zooms_and_searches() {
	needs chromium
	build shape -pg -DNAP_MS=5
	weft record ./shape >/dev/null
	{
		weft dump --format=svg -F store | sed '$d'
		cat <<-'END'
			<text id="result"/><script>
			const named = (name) => [...document.querySelectorAll("#frames g")].find(
				(frame) => frame.textContent.startsWith(name + "\n"));
			const press = (key) => window.dispatchEvent(new KeyboardEvent("keydown", { key }));
			const state = () => ["store", "nap"].map((name) => named(name).getAttribute("class"));
			window.prompt = () => "^nap";
			named("nap").dispatchEvent(new Event("click"));
			press("/");
			const zoomed = [...state(), Math.round(named("nap").children[1].getAttribute("width"))];
			press("Escape");
			document.getElementById("result").textContent = `[${zoomed}] [${state()}]`;
			</script></svg>
		END
	} >flame.svg
	HOME=$PWD chromium --headless --no-sandbox --disable-gpu --host-resolver-rules='MAP * ~NOTFOUND' \
		--dump-dom "file://$PWD/flame.svg" >page 2>chromium.err
	expect_match page '>\[caller,found,1180\] \[,\]<'
}

test_events_have_one_module() {
	needs sqlite3
	needs_unprivileged_perf
	build shape -pg -DNAP_MS=2
	EVENTS=1 weft record --memory -W cpu ./shape >/dev/null
	expect_equal 'modules of events' \
		"$(sql "select distinct module from calls where kind in ('event', 'off-cpu')")" '[event]'
	expect_equal 'marks of memory' \
		"$(sql "select distinct function from calls where function like 'memory:%'")" memory:alloc
	expect_equal 'what -N .@event leaves' \
		"$(sql "select count(*) from calls where kind in ('event', 'off-cpu')" -N .@event)" 0
	weft report -N linux:schedule >/dev/null 2>said
	expect_match said 'matches no function.*linux:schedule@event'
}

test_an_empty_export_says_so() {
	local format
	build shape -pg
	weft record ./shape >/dev/null
	for format in raw chrome perfetto csv flame-graph svg html pprof graphviz mermaid; do
		weft dump --format=$format -t 100s >/dev/null 2>said
		expect_match said 'there is no call to export'
	done
}

test_refusals() {
	local format
	needs script
	build shape -pg
	weft record ./shape >/dev/null
	expect_refusal 'expected raw\|chrome' dump --format=png
	expect_refusal 'for weft dump' report --format=svg
	for format in perfetto pprof; do
		capture terminal script -qec "'$WEFT' dump --format=$format" /dev/null </dev/null
		expect_status terminal 1
		expect_match terminal.out 'is binary.*> FILE'
	done
	capture empty weft dump --flame-graph --sample-time=100s
	expect_match empty.err 'shorter --sample-time'
}

test_counters_from_source() {
	needs protoc python3.11
	build annotated
	weft record ./annotated marks >/dev/null
	unpack_perfetto
	expect_match packets '"queue value"'
	expect_equal "counter events" "$(grep -c 'type: COUNTER' packets)" 3
}
