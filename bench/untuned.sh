# shellcheck shell=bash
# Each command on programs that are unlike the other workloads, on a short run and on a long one.

# For each program: its argument for a short run and for a long one, and a function that is worth a look.
declare -A UNTUNED=([regex]='80 20000 std::__regex_replace' [words]='200 50000 alloc::fmt::format::format_inner'
	[disasm]='150 40000 cs_disasm' [jobs]='8 200 height' [shell]='2 150 execute_command'
	[clang]='0 2 llvm::FPPassManager::runOnFunction')

# For each way to read a trace, the ratio to reach on a long run. FUNCTION is the program's.
UNTUNED_READERS=('20 report' '20 graph' '10 replay' '10 report -F FUNCTION' '10 graph FUNCTION'
	'10 replay -F FUNCTION' '10 replay -t 5us' '10 replay --flat' '10 report --diff SELF' '1 info' '8 dump'
	'8 dump --chrome' '20 dump --flame-graph' '20 dump --graphviz' '2 script -S totals.py')

# Sets PROGRAM, OPTIONS and FUNCTION for the program $1, to be run small or large.
# shellcheck disable=SC2034 # race() reads them
use_untuned() {
	local small large argument

	read -r small large FUNCTION <<<"${UNTUNED[$1]}"
	[[ $2 == small ]] && argument=$small || argument=$large
	PROGRAM=("$BUILD/bench/untuned/$1" "$argument")
	OPTIONS=(-P .)
	case $1 in
	regex | jobs) OPTIONS=() ;;
	shell) PROGRAM=(bash "$ROOT/bench/untuned/pipes.sh" "$argument") ;;
	clang)
		PROGRAM=(clang-14 "-O$argument" -g -S -o - "$ROOT/bench/untuned/jobs.c")
		OPTIONS=(--no-libcall -P .@libLLVM-14)
		;;
	esac
}

# The tracers do not patch the same functions, so on a long run each one's time is divided by its own
# calls, into ns. A short run is mostly the start: its times are in ms, and weft has only to be ahead.
untuned_row() {
	if [[ $LENGTH == small ]]; then
		row "$1" "$2 / 1000" "$3 / 1000" 'ratio >= 1'
	else
		row "$1" "$2 * 1000 / ${CALLS[weft]}" "$3 * 1000 / ${CALLS[uftrace]}" "ratio >= $4"
	fi
}

# race_untuned RATIO [OPTION...]
race_untuned() {
	local OPTIONS=("${OPTIONS[@]}" "${@:2}") name

	race "$RUNS" weft uftrace
	for name in weft uftrace; do
		[[ ${CALLS[$name]-} ]] || CALLS[$name]=$(count_calls $name)
	done
	untuned_row "record ${*:2}" "$(added_us weft)" "$(added_us uftrace)" "$1"
}

measure_untuned() {
	local LENGTH=$2 FUNCTION RUNS=$RUNS reader words name
	local -A CALLS=()

	use_untuned "$1" "$2"
	[[ $LENGTH == large || $1 == clang ]] || RUNS=$((RUNS * 5))
	echo " $1, $2"
	race_untuned 4
	write_totals_scripts
	for reader in "${UNTUNED_READERS[@]}"; do
		read -ra words <<<"${reader//FUNCTION/$FUNCTION}"
		time_readers "${words[@]:1}"
		untuned_row "${reader#* }" "${BEST_US[weft]}" "${BEST_US[uftrace]}" "${words[0]}"
	done
	race_untuned 3 -a
	race_untuned 2 -F "$FUNCTION"
	race_untuned 2 -t 5us
}
