# shellcheck shell=bash
# Lists and runs the scenarios. docs/testing.md describes the fields of their headers.

# Prints scenario/NAME/COMPILER/MODE for every build of every scenario, for the architecture $1.
list_scenarios() {
	awk -v target="$1" '
		function finish(    name, compiler, mode, c, m) {
			if (arch && arch != target) return
			name = file
			sub(/.*\//, "", name); sub(/\..*/, "", name)
			sub(/every/, "usual patchable=7,2 patchable=5,3 nop-mcount xray stripped", modes)
			sub(/usual/, "pg fentry cyg patchable plain", modes)
			if (modes ~ / plain( |$)/ && modes !~ /-plain/) modes = modes " uprobe"
			split(compilers, compiler, " "); split(modes, mode, " ")
			for (c = 1; c in compiler; c++)
				for (m = 1; m in mode; m++)
					if (mode[m] !~ /^-/ && !index(modes " ", " -" mode[m] " ") &&
					    (target == "x86_64" || mode[m] !~ /fentry|nop-mcount/) &&
					    compiler[c] "/" mode[m] !~ /^(gcc\/xray|clang\/(nop-mcount|uprobe))$/)
						print "scenario/" name "/" compiler[c] "/" mode[m]
		}
		FNR == 1 {
			if (file) finish()
			file = FILENAME; modes = "usual"; arch = ""
			compilers = file ~ /\.rs$/ ? "rustc" : "gcc clang"
		}
		sub(/^\/\/ modes:/, "") { modes = $0 }
		sub(/^\/\/ compilers:/, "") { compilers = $0 }
		sub(/^\/\/ arch: */, "") { arch = $0 }
		END { finish() }' tests/scenarios/*.{c,cpp,rs}
}

# Fills FIELD from the comment that opens the file $1.
read_header() {
	local line key
	declare -gA FIELD
	for key in calls calls-unless-skipped calls-within status modes compilers flags library \
		library-flags environment record arch says view tree; do
		FIELD[$key]=''
	done
	key=''

	while IFS= read -r line && [[ $line == //* ]]; do
		if [[ $key == tree ]]; then
			FIELD[tree]+=${line:3}$'\n'
		elif [[ $line =~ ^//\ ([a-z-]+):\ ?(.*) ]]; then
			key=${BASH_REMATCH[1]}
			[[ -v FIELD[$key] ]] || fail "the header has an unknown field: $key"
			FIELD[$key]+=${FIELD[$key]:+ }${BASH_REMATCH[2]}
		fi
	done <"$1"
}

# Builds ./NAME from the file $1, and libNAME.so if it has one, which it will look for in $5.
build_scenario() {
	local source=$1 compiler=$2 mode=$3 name=$4 command flags own library_flags

	case $compiler/${source##*.} in
	gcc/c | clang/c) command=("$compiler" -O2 -pthread) ;;
	gcc/cpp) command=(g++ -O2 -pthread) ;;
	clang/cpp) command=(clang++ -O2 -pthread) ;;
	rustc/rs) command=(rustc --edition=2021 -Copt-level=2) ;;
	esac
	needs "${command[0]}"
	own=$(mode_flags "$mode")
	read -ra flags <<<"$own ${FIELD[flags]}"
	read -ra library_flags <<<"${FIELD[library-flags]//\$HERE/${source%/*}}"
	command+=("$source" "${flags[@]}")

	[[ ! ${FIELD[library]} ]] ||
		"${command[@]}" -DLIBRARY -shared -fPIC "${library_flags[@]}" -o "lib$name.so"
	[[ ${FIELD[library]} != linked ]] || command+=(-L. "-l$name" "-Wl,-rpath,$5")
	[[ $mode != *+bti ]] || command+=(-nostartfiles "$ROOT/tests/guest/guarded_start.S")
	"${command[@]}" -o "$name"
	if [[ $mode == stripped* ]]; then
		mkdir symbols
		cp "$name" symbols
		strip "$name"
	fi
}

# Prints the options of `weft record`, one a line.
record_options() {
	local mode=$1 name=$2 options

	read -ra options <<<"${FIELD[record]} ${RECORD_OPTIONS-}"
	if mode_calls_hooks "$mode"; then
		:
	elif [[ ${FIELD[library]} ]]; then
		printf '%s\n' -P . -P ".@lib$name"
	elif [[ $mode != plain && $mode != stripped && $mode != uprobe ]]; then
		printf '%s\n' -P .
	fi
	[[ $mode != uprobe ]] || echo --engine=uprobe
	((${#options[@]} == 0)) || printf '%s\n' "${options[@]}"
}

check_trace() {
	local wanted item view

	# A program whose counts vary from run to run states them itself.
	wanted="${FIELD[calls]} $(sed -n 's/^calls: //p' traced.err | tr '\n' ' ')"
	for item in ${FIELD[calls-unless-skipped]}; do
		weft info --skipped >skipped
		! grep -qw -- "${item%=*}" skipped || item=${item%=*}=0
		wanted+=" $item"
	done
	expect_calls "$wanted" "$@"
	read -r item wanted <<<"${FIELD[calls-within]}"
	[[ ! $item ]] || expect_calls "$wanted" -F "$item" "$@"

	[[ ${FIELD[tree]} ]] || return 0
	read -ra view <<<"${FIELD[view]:---no-libcall -F main}"
	tree --no-event "${view[@]}" "$@" >shown
	printf %s "${FIELD[tree]}" | expect_text shown
}

# prepare_scenario FILE COMPILER MODE FOLDER WEFT builds it, and fills UNTRACED and TRACED with the
# commands that run it once it lies in FOLDER.
prepare_scenario() {
	local mode=$3 folder=$4 name=${1##*/} program environment options

	name=${name%.*}
	read_header "$1"
	build_scenario "$1" "$2" "$mode" "$name" "$folder"

	program=("$folder/$name")
	[[ ${FIELD[library]} != opened ]] || program+=("$folder/lib$name.so")
	read -ra environment <<<"${FIELD[environment]}"
	environment=(env -i PATH=/usr/bin:/bin HOME="$folder" TMPDIR="$folder" "${environment[@]}")
	mapfile -t options < <(record_options "${mode%+bti}" "$name")
	UNTRACED=("${environment[@]}" "${program[@]}")
	TRACED=("${environment[@]}" "$5" record -d weft.data "${options[@]}" "${program[@]}")
}

check_untraced_run() {
	[[ $(<untraced.status) != "$SKIPPED" ]] || skip "$(<untraced.err)"
	expect_status untraced "${FIELD[status]:-0}"
}

# check_traced_run MODE
check_traced_run() {
	local reading=()

	expect_unharmed
	cat traced.err >&2
	if [[ ${FIELD[says]} ]]; then
		expect_match traced.err "${FIELD[says]}"
	else
		expect_no_match traced.err 'nested and timed wrongly'
	fi
	[[ $1 != stripped* ]] || reading=(--with-syms symbols)
	check_trace "${reading[@]}"
}

# run_scenario FILE COMPILER MODE
run_scenario() {
	[[ $3 != uprobe ]] || needs_uprobes
	prepare_scenario "$@" "$PWD" "$WEFT"
	capture untraced "${UNTRACED[@]}"
	check_untraced_run
	capture traced "${TRACED[@]}"
	check_traced_run "$3"
}
