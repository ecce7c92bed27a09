# shellcheck shell=bash
# The tests that use the build of `make sanitized`: the fuzzers, and others run once more.

FUZZ_RUNS=(trace=1500 folder=400 ring=6000 control=2000 options=500 fcf=500 specs=3000 prototypes=500
	intake=20000)
SANITIZED_TESTS='^unit/|^script/(exports|filters|follow|formats|latency|scripts|slow|trace_file|tui'
SANITIZED_TESTS+='|uftrace_folders)/'
TOO_SLOW_SANITIZED='/filters/(slices_add_up|names_and_depth)$|/trace_file/damaged$|/exports/svg_zooms'

list_fuzzers() {
	printf 'fuzz/%s\n' "${FUZZ_RUNS[@]%=*}"
}

# Turns the names on standard input into those of their sanitized runs.
list_sanitized() {
	grep -E "$SANITIZED_TESTS" | grep -vE "$TOO_SLOW_SANITIZED" | sed 's|^|sanitized/|'
}

use_sanitized_build() {
	export BUILD=$BUILD/sanitized
	export WEFT=$BUILD/weft
	[[ -x $BUILD/fuzz ]] || skip "it needs make sanitized"
}

# A finding in the recorder, or where a failure is expected, would otherwise go unseen.
run_sanitized() {
	local status=0 log=$TMPDIR.finding
	use_sanitized_build
	ASAN_OPTIONS=detect_leaks=0:log_path=$log UBSAN_OPTIONS=print_stacktrace=1:log_path=$log \
		tests/run --be "$1" || status=$?
	[[ ! $(compgen -G "$log.*") ]] || fail "$(cat "$log".* | head -n 30)"
	exit $status
}

# FUZZ_SECONDS makes it a search, from a new seed, and for leaks too.
# The entropic schedule would take most of the time.
run_fuzzer() {
	local target=$1 options=(-seed=1) entry
	use_sanitized_build
	for entry in "${FUZZ_RUNS[@]}"; do
		[[ ${entry%=*} != "$target" ]] || options+=("-runs=${entry#*=}")
	done
	[[ ! ${FUZZ_SECONDS-} ]] || options=("-max_total_time=$FUZZ_SECONDS")
	[[ ! ${FUZZ_SECONDS-} ]] || export FUZZ_LEAKS=1
	export ASAN_OPTIONS=detect_leaks=${FUZZ_LEAKS:-0}:quarantine_size_mb=32:malloc_context_size=8
	export UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1

	build varied -O0 -pg
	cp "$ROOT"/tests/{formats/2/memory.weft,fuzz/seeds/fcf/tables} .
	"$BUILD/fuzz" --target="$target" --make-seeds "$ROOT"/tests/formats/*/*.weft
	mkdir corpus
	find . -name 'made-*' -exec mv -t corpus {} +
	[[ ! -d $ROOT/tests/fuzz/seeds/$target ]] || cp "$ROOT/tests/fuzz/seeds/$target"/* corpus
	"$BUILD/fuzz" --target="$target" "${options[@]}" -timeout=20 -malloc_limit_mb=512 -reload=0 \
		-entropic=0 -print_funcs=0 corpus 2>log || fail "$(grep -avE '^(#[0-9]|INFO)|fuzzer::' log | head -n 36)"
	tail -n 2 log
}
