# shellcheck shell=bash
# The manuals, completion in real shells, and weft doctor.

# shellcheck source=tests/terminal.sh
source "$ROOT/tests/terminal.sh"

commands() {
	"$WEFT" -h | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

test_each_command_has_a_manual_with_its_options() {
	local command
	expect_that "the number of commands" "$(commands | wc -l) >= 12"
	for command in $(commands); do
		PATH=/nowhere "$WEFT" "$command" --help >manual
		expect_match manual "^    weft-$command - "
		expect_match manual "^        (sudo )?weft $command"
		expect_no_match manual '[*`\\]|.{81}'
		"$WEFT" "$command" -h >usage
		expect_no_match usage EXAMPLES
		sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p' usage >listed
		sed -nE '/^OPTIONS/,$s/^    (-., )?(--[a-z-]+).*/\2/p' manual >described
		expect_match listed '^--help$'
		expect_same listed described
	done
}

test_a_slip_gets_a_short_answer() {
	capture bare "$WEFT" -F main
	expect_status bare 1
	expect_that 'the lines of the answer' "$(wc -l <bare.err) < 24"
	expect_refusal "'recrod' is neither a command nor a program" recrod true
	expect_status refused 127
	weft dump -h >usage
	expect_match usage '--format=FORMAT +raw\|chrome\|'
}

# With --version, the options and their values are read, and nothing is run.
test_examples_in_the_manuals_parse() {
	local words count=0
	while read -ra words; do
		"$WEFT" --version "${words[@]}" >/dev/null
		count=$((count + 1))
	done < <(sed -nE "/^\`\`\`/,/^\`\`\`/s/^(sudo )?weft ([^|>']*)(\$|[|>].*)/\2/p" "$ROOT"/man/*.scd)
	expect_that "the number of examples" "$count > 40"
}

test_man_pages_are_clean() {
	local page pages=(weft)
	needs scdoc man
	mapfile -t -O 1 pages < <(commands | sed s/^/weft-/)
	for page in "${pages[@]}"; do
		LC_ALL=C.UTF-8 MANWIDTH=80 man --warnings -l "$BUILD/man/$page.1" >"$page" 2>warnings
		expect_text warnings </dev/null
		expect_match "$page" '^ +--help( |$)'
	done
}

# The shell's weft leaves the words that it is given in a file, a line each.
open_shell() {
	mkdir bin folder
	cat >bin/weft <<-END
		#!/bin/sh
		[ "\$1" != --complete ] || exec "$WEFT" "\$@"
		printf '%s\n' "\$@" >draft && mv draft given
	END
	chmod +x bin/weft
	cp bin/weft bin/weft-subject
	echo 'void one(void) {} void two(void) {} int main(void) { one(); two(); }' >named.c
	gcc -o named named.c
	objcopy --redefine-sym "one=odd $ODD" --redefine-sym two=space::second named
	weft record -d names.data ./named
	cp names.data weft.data
	open_terminal
	enter "PATH=\$PWD/bin:\$PATH exec $1"
	enter "$2; touch ready"
	await test -e ready
}

# shellcheck disable=SC2016
ODD='$(touch ran)`touch ran`;!x "\ '\'

# completes TYPED WORD...: the keys, with ^ for Tab, make a command line with these words.
completes() {
	rm -f given
	enter "weft ${1//^/$'\t'}"
	await test -e given
	printf '%s\n' "${@:2}" | expect_text given
}

check_completion() {
	completes 'repl^--no-mer^' replay --no-merge
	completes 'report --avg-t^--form^cs^' report --avg-total --format=csv
	completes 'dump --format perf^' dump --format perfetto
	completes 'replay -f +time,ela^' replay -f +time,elapsed
	completes 'report -sp50,fun^' report -sp50,func
	completes 'record -T main@filter,backt^' record -T main@filter,backtrace
	completes 'replay --data=names.d^' replay --data=names.data
	completes 'info --with-syms fol^x' info --with-syms folder/x
	completes 'record -a weft-sub^names.d^' record -a weft-subject names.data
	completes 'graph space::s^' graph space::second
	completes 'replay -F od^' replay -F "odd $ODD"
	completes "replay -F 'od^" replay -F "odd $ODD"
	completes 'replay -F "od^' replay -F "odd $ODD"
	[[ ! -e ran ]] || fail "a name from the trace was run"
}

test_bash_completes() {
	open_shell 'bash --norc' "HISTFILE=; source '$ROOT/completions/weft.bash'"
	check_completion
}

test_zsh_completes() {
	needs zsh
	open_shell 'zsh -f' "fpath+=('$ROOT/completions'); autoload compinit; compinit -u -D"
	check_completion
}

test_candidates_follow_the_line() {
	build shape
	weft record -d other.data ./shape >/dev/null
	HOME=$PWD "$WEFT" --complete zsh 'weft replay -F mai' ' -d ~/other.data' >offered
	expect_text offered <<<$'words\n\nmain\t'
	"$WEFT" --complete zsh 'weft graph -d other.data ' '' >offered
	expect_no_match offered unknown
	"$WEFT" --complete zsh 'weft replay --' '' >offered
	expect_match offered $'^--fold\t'
	expect_no_match offered '^--(engine|sort)'
	"$WEFT" --complete zsh "weft record -p $$" '' >offered
	expect_match offered "^$$"$'\t'
	mkfifo weft.data
	expect_equal "from a pipe" "$("$WEFT" --complete bash 'weft graph ' '')" words
}

test_doctor_tells_an_ordinary_user_the_next_step() {
	GLIBC_TUNABLES=glibc.pthread.rseq=0 unprivileged "$WEFT" doctor >findings
	expect_match findings '^in-process engine +yes '
	expect_match findings '^rseq +no .*out of GLIBC_TUNABLES'
	expect_match findings '^uprobe engine +no .*run as root'
	expect_equal "the files" "$(ls)" findings

	mkdir bin
	cp "$WEFT" bin
	capture alone bin/weft doctor
	expect_status alone 1
	expect_match alone.out '^libweft.so +no +cannot open .*install weft again'
	expect_match alone.out '^in-process engine +no '
}

test_doctor_finds_what_root_may_do() {
	needs_uprobes
	"$WEFT" doctor >findings
	expect_match findings '^uprobe engine +yes '
	expect_match findings '^system calls +yes '
}
