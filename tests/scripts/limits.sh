# shellcheck shell=bash
# docs/limits.md: at a limit all works within bounded memory and CPU time; past it weft says so.

# shellcheck source=tests/terminal.sh
source "$ROOT/tests/terminal.sh"

# DEPTH=4000000 is the stated one, and takes a minute.
DEPTH=${DEPTH:-200000}
CPU_SECONDS=$((10 + DEPTH / 100000))

# within MEGABYTES ARGUMENT... runs weft. Its threads reserve no arenas, which would count.
within() (
	ulimit -v $(($1 * 1024)) -t $CPU_SECONDS
	MALLOC_ARENA_MAX=1 timeout 150 "$WEFT" "${@:2}"
)

# expect_quick_refusal REGEX ARGUMENT...
expect_quick_refusal() {
	capture refused within 200 "${@:2}"
	expect_status refused 1
	expect_match refused.err "^weft: .*($1)"
}

repeated() {
	awk -v text="$1" -v count="$2" 'BEGIN { while (count--) printf "%s", text }'
}

record_depth() {
	build extremes
	weft record -d "$1.data" ./extremes depth "$1" >/dev/null
}

test_depth() {
	local view megabytes=$((250 + DEPTH / 4000))
	record_depth "$DEPTH"
	mv "$DEPTH.data" weft.data
	expect_calls "descend=$DEPTH mix=1"
	for view in 'report -f all' 'replay -C mix' 'replay --fold' graph 'graph descend' dump \
		'dump --'{chrome,flame-graph,graphviz,mermaid,format={perfetto,pprof,svg,csv,html}}; do
		# shellcheck disable=SC2086
		within $megabytes $view >/dev/null || fail "weft $view failed"
	done
	within $megabytes replay -f none | grep -E 'mix' >deepest
	expect_match deepest "^\[\+$(((DEPTH + 1) / 1024 * 1024))\] +mix\(\);"
}

test_depth_in_the_tui() {
	record_depth "$DEPTH"
	open_terminal
	enter "ulimit -t $CPU_SECONDS; weft tui -d $DEPTH.data"
	await shows '^weft [a-z ]+: '
	await shows descend
	term send-keys End
	await shows 'mix|printf|fflush|pthread_join'
}

# Which table is the first to find no room depends on the limit.
test_depth_beyond_memory() {
	local megabytes
	record_depth 3000000
	for megabytes in {70..200..10}; do
		capture refused within "$megabytes" graph -d 3000000.data
		expect_status refused 1
		expect_match refused.err '^weft: out of memory'
	done
}

# Fails each allocation of `weft ARGUMENT...` in turn. It must then say so, or show all as usual.
expect_no_silent_lack() {
	local number=0 status
	"$WEFT" "$@" &>usual
	while true; do
		status=0
		REFUSE_AT=$((++number)) LD_PRELOAD=./scarce_memory "$WEFT" "$@" &>shown || status=$?
		[[ -e refused ]] || break
		rm refused
		((status)) || expect_same usual shown
		((!status)) || [[ $status == 1 && $(<shown) =~ weft:\ .*(out\ of|allocate)\ memory ]] ||
			fail "weft $* ended with $status when allocation $number failed" "$(tail -n 3 shown)"
	done
	expect_that "the allocations" "$number > 50"
}

test_lack_of_memory_is_no_damage() {
	local kept=$ROOT/tests/formats
	build scarce_memory -shared -fPIC
	expect_no_silent_lack replay -d "$kept/1/values.weft"
	expect_no_silent_lack dump --chrome -d "$kept/1/values.weft"
	expect_no_silent_lack graph -d "$kept/1/coroutines.weft"
	expect_no_silent_lack report -d "$kept/2/memory.weft"
	record_depth 300000
	expect_no_silent_lack replay -D 2 -d 300000.data
	expect_no_silent_lack report -d 300000.data
}

test_recorder_says_when_it_lacks_memory() {
	local number=0
	build scarce_memory -shared -fPIC
	build extremes
	weft record -P descend --no-libcall ./extremes depth 2000 >/dev/null
	weft report -s func -f call >usual
	while true; do
		rm -f weft.data refused
		REFUSE_AT=$((++number)) LD_PRELOAD=./scarce_memory capture traced \
			"$WEFT" record --no-event -P descend --no-libcall ./extremes depth 2000
		[[ -e refused ]] || break
		[[ ! -s traced.err ]] || continue
		expect_status traced 0
		weft report -s func -f call &>shown
		expect_same usual shown
	done
	expect_that "the allocations" "$number > 50"
}

# build_named LENGTH
build_named() {
	repeated x "$1" >name
	{
		printf 'int f(int) __asm__("%s");\n' "$(<name)"
		echo 'int f(int n) { return n - 1; } int main(void) { return f(1); }'
	} | gcc -x c - -o named
	weft record ./named
}

longest_name() {
	within 300 "$@" | tr -c x '\n' | wc -L
}

test_longest_name() {
	local view
	build_named $((1 << 20))
	for view in replay report graph dump 'dump --flame-graph --sample-time=1ns' \
		'dump --'{chrome,format=csv}; do
		# shellcheck disable=SC2086
		expect_equal "the name in $view" "$(longest_name $view)" $((1 << 20))
	done
	for view in graphviz perfetto pprof svg html; do
		within 300 dump --format=$view >/dev/null
	done
}

test_longer_name_is_cut() {
	build_named $((5 << 20))
	expect_equal "the name" "$(longest_name report)" $((1 << 20))
}

# little_endian BYTES NUMBER, as printf's %b takes it.
little_endian() {
	local at
	for ((at = 0; at < $1; at++)); do
		printf '\\x%02x' $(($2 >> 8 * at & 255))
	done
}

# Puts a record of KIND, with the file PAYLOAD, after the header of a trace.
forge() {
	local hash=2166136261 byte
	printf %b "$(little_endian 4 0x184d2a5e; little_endian 4 44; little_endian 4 "$1"
		little_endian 4 "$(stat -c %s "$2")"; little_endian 4 0; little_endian 4 1)" >header
	head -c 24 /dev/zero >>header
	for byte in $(od -An -v -tu1 header); do
		hash=$(((hash ^ byte) * 16777619 & 0xffffffff))
	done
	printf %b "$(little_endian 4 $hash)" >>header
	head -c 32 "$ROOT/tests/formats/1/fork.weft" | cat - header "$2" >weft.data
}

test_oversized_records_are_not_unpacked() {
	local kind payload
	needs zstd
	truncate -s 300M zeroes
	zstd -q -1 zeroes -o bomb
	truncate -s 17M long
	for kind in 1 2; do
		for payload in bomb long; do
			forge $kind $payload
			capture read within 200 report
			expect_match read.err '^weft: .*damaged'
			expect_no_match read.err 'out of memory'
		done
	done
}

test_threads_in_a_small_address_space() {
	build extremes
	capture traced within 400 record --no-event ./extremes threads 2000 10
	expect_status traced 0
	expect_calls 'worker=2000 mix=20000'
}

# The threads after the first 2,047 fill half blocks, a few each, and so does the main thread then.
test_half_blocks() {
	build extremes
	capture traced weft record -P . --no-libcall -A mix@arg1 ./extremes crowd 2200 200
	expect_text traced.err </dev/null
	expect_calls 'stayer=2200 descend=100000 mix=540000'
	expect_equal "the first arguments" "$(tree -F mix | grep -c '^mix(200);')" 2200
}

# `ulimit -f` leaves the pool 128 blocks, and so room for 111 threads.
in_a_small_pool() (
	ulimit -f 1024
	within 400 record --no-event -P . --no-libcall ./extremes "$@"
)

# To wait for a block, for 10 s in each of them, would pass the time limit.
test_more_threads_than_room() {
	local dropped
	build extremes
	capture traced in_a_small_pool crowd 300 10
	expect_status traced 0
	expect_text traced.out <<<'done'
	expect_match traced.err 'some threads are not traced: .*ulimit'
	# The last of a thread's 24 events may find room again.
	dropped=$(sed -n 's/^weft: \([0-9]*\) events were dropped.*/\1/p' traced.err)
	expect_that "the count" "$dropped >= 190 * 23 && $dropped <= 190 * 24"
	capture read expect_calls 'stayer=110 descend=100000 mix=101100'
	expect_status read 0
	expect_match read.err 'some threads are not traced'
}

test_ended_threads_make_room() {
	build extremes
	capture traced in_a_small_pool passers 2000 3
	expect_status traced 0
	expect_text traced.err </dev/null
	expect_calls 'passer=2000 mix=6000'
}

test_more_call_sites_than_stubs() {
	build call_sites
	capture traced within 400 record --no-event -P . --no-libcall ./call_sites
	expect_status traced 0
	expect_text traced.out <<<'400001 calls'
	expect_match traced.err 'more call sites than there are return stubs'
	capture read expect_calls 'main=1 tally=400001'
	expect_status read 0
	# 393,215 have stubs, of which the start of the program takes a few.
	expect_match read.err 'the return of 67[89][0-9] of the calls was not seen'
}

test_option_files() {
	expect_quick_refusal 'not a short text' report --opt-file /dev/zero
	expect_quick_refusal 'not a short text' report --opt-file <(yes -- --no-pager)
	echo '--opt-file self' >self
	expect_quick_refusal 'names itself' report --opt-file self
}

test_prototypes() {
	expect_quick_refusal 'prototypes' record --prototypes <(yes 'int f(int);') true
}

test_regular_expressions() {
	cp "$ROOT/tests/formats/1/fork.weft" weft.data
	expect_calls 'leaf>=1 main=0' -F "$(repeated '(' 64)le[a{]{1,1000}f$(repeated ')' 64)"
	expect_quick_refusal 'nest more than 64' report -F "$(repeated '(' 50000)a$(repeated ')' 50000)"
	expect_quick_refusal 'more than 1,024' report -F '((a{900}){900}){900}'
	expect_quick_refusal 'more than 1,024' report -F "$(repeated '(' 40)a$(repeated ')+' 40)"
	expect_quick_refusal 'refers back' report -F '(|)(\1\1)*'
}

test_counted_options() {
	local conditions=() watches=() number
	cp "$ROOT/tests/formats/1/values.weft" weft.data
	for number in {1..9}; do
		conditions+=(-F "fib@if:arg1==$number")
		watches+=(-W "var:v$number")
	done
	within 200 report "${conditions[@]:2}" >shown
	expect_match shown fib
	expect_quick_refusal 'more than 8 conditions' report "${conditions[@]}"
	expect_quick_refusal 'var:v9' record "${watches[@]}" true
	expect_quick_refusal 10001 record --sample=10001 true
}
