# shellcheck shell=bash
# The smaller options of uftrace's command line.

test_option_file() {
	local form
	build varied -pg -O0
	weft record ./varied calls
	weft report -f call -s func -F '^(inner|nap)$' -N 'a b#c' >wanted.out 2>wanted.err
	printf '%s\n' '# the columns' '-f call  -s func # by name' '' "-F '^(inner|nap)\$' \\" \
		'--notrace="a b#c"' >plain
	sed 's/$/\r/' plain >crlf
	printf '\xef\xbb\xbf%s' "$(<plain)" >marked
	echo 'report --opt-file plain' >nested
	sed 's/\\$/\\ /; s/^-f /\xc2\xa0-f\xc2\xa0/; s/^--/\xef\xbb\xbf--/' plain >pasted
	sed 's/ \\$/\\/' plain >tight
	for form in plain crlf marked pasted tight; do
		capture got weft report --opt-file $form
		expect_same wanted.out got.out
		expect_same wanted.err got.err
	done
	weft --opt-file nested | expect_text wanted.out
}

test_option_file_names_the_program() {
	build varied -pg -O0
	echo '-N fib ./varied values' >options
	weft record --opt-file options -N nap
	expect_calls 'values=1 fib=0 nap=0'
	weft record --opt-file options ./varied calls
	expect_calls 'values=0 fib=0 nap=1'
}

test_bad_option_files() {
	expect_refusal 'cannot read the --opt-file missing' --opt-file missing true
	printf -- '-F "main\n-D 1"' >open
	expect_refusal 'quote' --opt-file open true
	printf -- '-D 1' | iconv -t UTF-16 >wide
	expect_refusal 'UTF-8' --opt-file wide true
	printf '%s\n' '-N operator new' '-D 1' >stray
	expect_refusal "'new' in the --opt-file is neither" record --opt-file stray true
	echo --opt-file endless >endless
	expect_refusal 'names itself' --opt-file endless true
}

test_times_as_they_are_typed() {
	local time
	build varied -pg -O0
	weft record --duration 600 ./varied calls
	weft report -f call -t 250us >wanted.out
	expect_match wanted.out ' nap$'
	for time in '250.000 us' 250µs 0.25MS; do
		weft report -f call -t "$time" | expect_text wanted.out
	done
	capture late weft replay -r 1h~
	expect_match late.err 'range of -r; the trace lasts [0-9.]+ ms'
}

test_csv() {
	build varied -pg -O0
	objcopy --redefine-sym 'leaf==1+"a",b' --redefine-sym 'fib=-fib' \
		--redefine-sym 'inner=[u8; 4];=1; "+2' varied
	weft record -F outer ./varied calls
	weft report --format=csv >got
	expect_equal "the header" "$(head -n 1 got)" '#Total time,Self time,Calls,Function'
	expect_match got '^[0-9]+,[0-9]+,3,"'\''=1\+""a"",b"$'
	expect_match got "^[0-9]+,[0-9]+,9,'-fib\$"
	expect_match got ',"\[u8; 4\]\\x3b=1\\x3b ""\+2"$'
	expect_that "a nap's nanoseconds" "$(awk -F , '$4 == "nap" { print $1 }' got) >= 300000"
	expect_refusal 'for weft report' replay --format=csv
}

test_diff() {
	build varied -pg -O0
	weft record ./varied calls
	weft record -d other -N fib ./varied values
	weft report --diff other -f call -s call --diff-policy no-abs,full --format=csv \
		-F fib -F leaf -F scalars >got
	expect_text got <<-END
		#Calls (base),Calls (other),Calls (diff),Function
		0,2,2,scalars
		4,5,1,leaf
		9,0,-9,fib
	END
	weft report --diff other >got
	expect_match got '^ +-[0-9.]+ .s +-[0-9.]+ .s +-9   fib$'
	expect_refusal 'some of abs' report --diff other --diff-policy most
	expect_refusal 'cannot open missing' report --diff missing
}

test_html() {
	build varied -pg -O0
	objcopy --redefine-sym 'leaf=<b>&' varied
	weft record ./varied calls
	weft replay --format=html >got
	expect_match got '&lt;b&gt;&amp;\(\);'
	expect_match got "\}<span style='color:gray'> /\* main \*/</span>"
	expect_equal "the ends" "$(sed -n '1p;$p' got | tr -d '\n')" '<html></html>'
}

test_record_and_report() {
	build varied -pg -O0
	weft --report -F nap ./varied calls >got
	expect_match got ' 1  nap$'
	expect_match got 'nap\(\) \{'
	[[ ! -e weft.data ]]
	weft --record -d kept -F nap ./varied calls >got
	weft replay -d kept | expect_text got
	weft graph --record -N fib ./varied calls >got
	weft graph | expect_text got
	expect_calls 'outer=1 fib=0'
	expect_refusal 'add --record' -d kept ./varied
}

test_max_stack() {
	build varied -pg -O0
	weft record --max-stack 2 ./varied calls
	expect_calls 'outer=1 inner=0'
	weft record --max-stack 3 -D 2 ./varied calls
	expect_calls 'outer=1 inner=0'
}

test_nop() {
	build varied -pg -O0
	capture got weft record --nop ./varied exit
	expect_status got 3
	expect_equal "the output" "$(cat got.out got.err)" ''
	[[ ! -e weft.data ]]
}

test_time() {
	capture got weft record --time true
	expect_equal "the times" "$(grep -cE '^(elapsed| system|   user) time: +[0-9]+\.[0-9]{9} sec$' got.err)" 3
}

test_logfile() {
	capture got weft record --logfile log -F misspelt true
	expect_match log misspelt
	expect_no_match got.err .
	expect_refusal 'cannot open the --logfile' record --logfile no/log true
}

test_no_randomize_addr() {
	setarch -R true || skip "the personality cannot be set"
	expect_equal "the personality" "$(weft record --no-randomize-addr cat /proc/self/personality)" 00040000
}

test_rt_prio_is_the_recorders_alone() {
	chrt -f 1 true || skip "real-time priorities are not allowed"
	# shellcheck disable=SC2016
	weft record --rt-prio 1 --num-thread 1 sh -c 'chrt -p $$; chrt -p $PPID' >got
	expect_equal "the policies" "$(grep -o 'SCHED_[A-Z]*' got | xargs)" 'SCHED_OTHER SCHED_FIFO'
}

test_clock() {
	local first
	unshare -rT true || skip "time namespaces are not allowed"
	build varied -pg -O0
	first=$(cut -d . -f 1 /proc/uptime)
	unshare -rT --boottime 1000000 --fork "$WEFT" record --clock=boot ./varied calls
	weft replay -f time -F main | awk 'NR == 2 { print int($1) }' >got
	expect_that "the timestamp" "$(<got) >= $first + 1000000"
	expect_calls 'main=1 leaf=4' -r "$(<got)~"
	expect_calls 'main=0' -r "~$((first + 500000))"
}

test_info_symbols_and_system() {
	weft info --system >got
	expect_match got "^# kernel version *: Linux $(uname -r)"
	expect_no_match got 'process information'
	build varied -pg -O0
	weft record ./varied calls
	weft info --symbols >got
	expect_match got "0x$(nm varied | sed -n 's/^0*\(.*\) T fib$/\1/p'): fib \(size: [1-9]"
	sed -n '/^Dynamic/,$p' got >dynamic
	expect_match dynamic ': usleep '
	expect_no_match dynamic ': fib '
}

# The recorder holds standard error until it has finished, so a pipe on that waits for it.
test_keep_pid() {
	build varied -pg -O0
	# shellcheck disable=SC2016
	capture got sh -c 'echo $$; exec "$0" record --keep-pid sh -c "echo \$\$; exit 3" 2>&1' "$WEFT"
	expect_status got 3
	expect_equal "the lines" "$(wc -l <got.out)" 2
	expect_equal "the pids" "$(uniq got.out | wc -l)" 1
	weft record --keep-pid ./varied exec 2>&1 | cat
	expect_calls 'main=2 outer=2 wait=1'
	weft --keep-pid -F nap ./varied calls 2>&1 | cat >got
	expect_match got 'nap\(\) \{'
	capture got weft record --keep-pid ./missing
	expect_status got 127
}

test_keep_pid_follows_a_daemon() {
	build varied -pg -O0
	mkfifo go
	weft record --keep-pid --no-libcall -P .@varied \
		sh -c '{ read -r _ <go; exec ./varied values; } & echo $$ >pid' 2>&1 |
		cat &
	await test -s pid
	await has_ended "$(<pid)"
	echo >go
	wait $!
	expect_calls 'values=1'
}

test_knows_every_option_of_uftraces() {
	local option options
	needs uftrace
	mapfile -t options < <(uftrace --help | grep -oE '^ +(-[a-zA-Z],? +)?--[a-zA-Z-]+' |
		grep -oE -- '-[a-zA-Z-]+')
	expect_that "the number of options" "${#options[@]} > 100"
	for option in "${options[@]}"; do
		capture got weft --version "$option"
		expect_no_match got.err 'unknown'
		grep -qF -- "\`$option\`" "$ROOT/docs/uftrace.md" || fail "docs/uftrace.md lacks $option"
	done
}

test_what_is_said_to_work_is_not_refused() {
	local option options
	mapfile -t options < <(grep -E '^\| (works|accepted)' "$ROOT/docs/uftrace.md" |
		grep -oE -- '--[a-zA-Z-]+')
	expect_that "the number of options" "${#options[@]} > 60"
	for option in "${options[@]}"; do
		capture got weft --version "$option"
		expect_no_match got.err 'unknown|not supported'
	done
}

test_cpu_fields() {
	taskset -c 0 taskset -c 1 true || skip "CPUs 0 and 1 are not both allowed"
	build varied -pg -O0
	taskset -c 0 "$WEFT" record --no-event -W cpu ./varied move
	weft report --format=csv -f cpu-count,cpu-mask,cpu-list -s func -F outer -F leaf -D 1 >got
	expect_text got <<-END
		#CPU count,CPU mask,CPU list,Function
		2,"0x3","0-1",leaf
		1,"0x1","0",outer
	END
	weft report --task -f cpu-list >got
	expect_match got ' 0-1  varied$'
	weft record ./varied calls
	expect_refusal 'record with -W cpu' report -f cpu-list
	weft report -f all >got
	expect_no_match got CPU
}
