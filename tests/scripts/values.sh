# shellcheck shell=bash
# Arguments, results, places in the source and watch points, from the command line to replay.

# Prints what the /*> */ comments of a program hold.
commented_lines() {
	sed -n 's|.*/\*> \(.*\) \*/$|\1|p' "$ROOT/tests/programs/$1"
}

# expect_as_commented SOURCE OPTION...
expect_as_commented() {
	tree --no-libcall --no-comment "${@:2}" | sed 's/^ *//' >shown
	commented_lines "$1" | expect_text shown
}

# compile COMPILER SOURCE FLAG... makes ./program.
compile() {
	"$1" -I"$ROOT/tests/scenarios" "$ROOT/tests/programs/$2" -o program "${@:3}"
}

# expect_shown FUNCTION LINE OPTION... records ./values_by_hand.
expect_shown() {
	weft record "${@:3}" ./values_by_hand
	expect_equal "weft ${*:3}" "$(tree -F "$1" | head -n 1)" "$2"
}

test_c_by_the_abi() {
	local build
	while read -ra build; do
		compile "${build[0]}" values_abi.c "${build[@]:1}"
		weft record -a ./program
		expect_as_commented values_abi.c -F main
	done <<-END
		gcc -O0 -gdwarf-4 -pg
		gcc -O2 -gdwarf-5
		gcc -O2 -g -gsplit-dwarf
		clang -O0 -gdwarf-5
		clang -O2 -gdwarf-4 -pg
	END
}

# clang 14 passes it otherwise than the ABI says, so it is right or unknown.
test_a_wide_integer_on_the_stack() {
	local level
	cat >wide.c <<-END
		__attribute__((noinline)) int take(int a, int b, int c, int d, int e, __int128 f, int g)
		{ return a + b + c + d + e + (f >> 64) + g; }
		int main(int count, char **words) { return take(count, 2, 3, 4, 5, -6, -14); }
	END
	gcc -g wide.c
	weft record -a ./a.out
	expect_equal "with gcc" "$(tree -F take)" 'take(1, 2, 3, 4, 5, -6, -14) = 0;'
	for level in -O0 -O2; do
		clang -g $level wide.c
		weft record -a ./a.out
		tree -F take >shown
		expect_match shown '^take\(1, 2, 3, 4, 5, (-6|\?), (-14|\?)\) = 0;'
	done
}

# BPF cannot read floating-point registers, so lines that need them differ.
test_by_uprobes() {
	local level floats='float|double|complex|vector|mixed|extended|union|spilled|ninth'
	needs_uprobes
	for level in -O0 -O2; do
		compile gcc values_abi.c -g $level
		weft record --engine=uprobe -a ./program
		tree --no-libcall --no-comment -F main | sed 's/^ *//' >shown
		grep -vE "$floats" shown >exact
		commented_lines values_abi.c | grep -vE "$floats" | expect_text exact
		expect_match shown '^after_union\(either\{...\}, \?, 3\) = 6;$'
	done
	compile g++ values_classes.cpp -std=c++17 -O2 -g
	weft record --engine=uprobe -a ./program
	expect_as_commented values_classes.cpp -F '(^|:)t_' -D 1
	build values_by_hand
	expect_shown open 'open("/no/such/file", O_CLOEXEC|O_WRONLY) = -1;' -a --engine=uprobe
	weft record --engine=uprobe -T many@callsite ./values_by_hand
	tree -F many >shown
	expect_match shown 'from .*values_by_hand.c:[0-9]+'
	expect_bad_pointers_shown --engine=uprobe
}

test_cxx_classes_and_strings() {
	local build
	while read -ra build; do
		compile "${build[0]}" values_classes.cpp -std=c++17 "${build[@]:1}"
		weft record -a ./program
		expect_as_commented values_classes.cpp -F '(^|:)t_' -D 1
	done <<-END
		g++ -O0 -gdwarf-4
		g++ -O2 -gdwarf-5
		clang++ -O2 -gdwarf-5
	END
}

test_rust_strings() {
	local level
	needs rustc
	for level in 0 2; do
		rustc --edition=2021 -g -Copt-level=$level "$ROOT/tests/programs/values_strings.rs" -o program
		weft record -a -P '::t_[a-z]+$' ./program
		expect_as_commented values_strings.rs
		weft record -a -P 'unsure|t_maybe.*closure' --no-libcall ./program
		tree >shown
		expect_no_match shown 'closure.*\([0-9]{2}'
		expect_match shown 'unsure\((7, 8|\?, \?)\)'
	done
}

test_removed_parameters_shift_nothing() {
	local compiler
	for compiler in gcc clang; do
		compile $compiler values_optimised.c -O2 -g
		weft record -a ./program >/dev/null
		tree --no-libcall >shown
		expect_match shown 'scaled[a-z.0-9]*\((\?|11), 7, 21\)'
		expect_match shown 'scaled[a-z.0-9]*\((\?|31), 7, 41\)'
	done
}

test_separate_debug_file() {
	compile gcc values_abi.c -O2 -g
	objcopy --only-keep-debug program program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug program
	weft record -a ./program
	expect_as_commented values_abi.c -F main
}

test_instrumented_functions() {
	build values_by_hand -finstrument-functions
	expect_shown paired 'paired(pair{count=1, weight=0.500000}, 5, 1) = pair{count=?, weight=?};' -a
	expect_calls 'main=1 paired=1 churn=1 mix=3'
}

test_specs() {
	build values_by_hand -g0
	expect_shown many 'many(-2, "text", '"'c'"', &raise_level);' -A many@arg1,arg2/s,arg3/c,arg4/p
	expect_shown many 'many(0xfffe, -1, 0x100000, 7, 010);' -A many@arg1/x16,arg5/i8,arg6,arg7,arg8/o
	expect_shown many 'many(4294967294, 8);' -A many@arg3/u32%RDI,arg1%stack+2
	expect_shown many 'many(0x1ff, 7) = 1049315;' -A 'm.ny@arg5,arg7;many@arg5/x' -R many@retval/u
	expect_shown floats 'floats(1.500000, 2.500000, 3.500000) = 7.500000;' \
		-A floats@fparg1/32,fparg5%xmm1,fparg3/80%stack+1 -R floats@retval/f80
	expect_shown many 'many() = -nan;' -R many@retval/f80
	expect_shown open 'open("/no/such/file", O_CLOEXEC|O_WRONLY) = -1;' -a
	expect_shown open 'open("/no/such/file");' -A open@libc,arg1/s -R many
	expect_equal '--no-args' "$(tree --no-args -F open)" 'open();'
}

test_bad_specs() {
	expect_refusal "'arg0' in -A for f: expected argN" record -A f@arg0 true
	expect_refusal "'arg1/q'.*a format of" record -A f@arg1/q true
	expect_refusal "'arg1/i7'.*a size of" record -A f@arg1/i7 true
	expect_refusal "'fparg1/16'.*32, 64 or 80" record -A f@fparg1/16 true
	expect_refusal "'arg1%rbx'.*register" record -A f@arg1%rbx true
	expect_refusal "'retval%rdi' in -R.*no place" record -R f@retval%rdi true
	expect_refusal 'cpu or var:NAME' record -W gpu true
	build values_by_hand -g0
	weft record -A mny@arg1 -R floats -W var:levle ./values_by_hand 2>said
	expect_match said "-A.*mny.*many"
	expect_match said "-R.*floats.*--prototypes"
	expect_match said '-W var:levle watched nothing'
}

test_prototypes() {
	local wanted='paired(pair{count=1, weight=0.500000}, LOUD|FAST, BUSY) = pair{count=7, weight=0.500000};'
	build values_by_hand -g0
	cat >plain.h <<-END
		# Three kinds
		// of
		/* comment,
		   and a blank line: */

		flags mode { FAST = 1, LOUD = 0x4, };
		typedef enum { IDLE, BUSY } state_t;
		struct pair { int count; double weight; };
		extern struct pair paired(const struct pair pair, mode, state_t state);
		unsigned long many(long int a, const char b[], char, void (*d)(int, char *), hex, ...);
	END
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' plain.h | head -c -2; } >windows.h
	expect_shown paired "$wanted" -a --prototypes plain.h
	expect_shown paired "$wanted" -A paired -R paired --prototypes windows.h
	sed 's/ /\xc2\xa0/g' plain.h | tr '\n' '\r' >pasted.h
	expect_shown paired "$wanted" -a --prototypes pasted.h
	printf 'int a(void);\rint b(é);' >slip.h
	expect_refusal "slip.h:2: .*not 'é'" record -a --prototypes slip.h true
	expect_shown many "many(-2, \"text\", 'c', &raise_level, 0x1ff) = 1049315;" -a --prototypes plain.h

	printf '\r\nint f(int);\r\n\r\nint g(widget w);\r\n' >bad.h
	expect_refusal "bad.h:4: expected a type.*'widget'" record -a --prototypes bad.h true
	echo 'int f(int' >bad.h
	expect_refusal "bad.h:2: expected '\)', but the file ends" record -a --prototypes bad.h true
	expect_refusal 'absent.h: No such file' record -a --prototypes absent.h true
}

test_source_lines_and_call_sites() {
	local source=$ROOT/tests/programs/values_by_hand.c defined called compiler
	defined=$(grep -n '^TRACED long many' "$source" | cut -d : -f 1)
	called=$(grep -n 'the call site' "$source" | cut -d : -f 1)
	cp "$source" .
	for compiler in gcc clang; do
		$compiler -O1 -g -I"$ROOT/tests/scenarios" values_by_hand.c -o values_by_hand
		expect_shown many "many(); /* from values_by_hand.c:$called */" --srcline -T many@callsite
		expect_equal --srcline "$(tree -F many --srcline --no-callsite)" \
			"many(); /* values_by_hand.c:$defined */"
	done
	strip -g values_by_hand
	weft record -T many@callsite ./values_by_hand
	tree -F many >shown
	tree --srcline 2>said >/dev/null
	expect_match said 'has no source lines'
	expect_match shown '^many\(\); /\* from main\+0x[0-9a-f]+ \*/$'
}

test_conditions_capture_their_argument() {
	build values_by_hand
	weft record -F 'many@if:arg1<0' -F 'paired@if:arg2==4' ./values_by_hand
	expect_equal 'the calls' "$(tree)" 'many();'
}

test_watch_variable() {
	local flag
	for flag in -g -g0; do
		build values_by_hand $flag
		weft record -W var:level ./values_by_hand
		tree | grep -B 1 -A 1 watch >shown
		expect_text shown <<-END
			  raise_level() {
			    /* watch:var (level=42) */
			  } /* raise_level */
		END
	done
}

test_watch_cpu() {
	build values_by_hand
	./values_by_hand move || skip 'there is no second CPU'
	taskset -c 0 "$WEFT" record -W cpu ./values_by_hand move
	tree | grep -o 'watch.*)' >shown
	expect_text shown <<-END
		watch:cpu (cpu=0)
		watch:cpu (cpu=1)
	END
}

expect_bad_pointers_shown() {
	gcc -O2 -pthread "$ROOT/tests/scenarios/values_bad_pointers.c" -o program
	weft record -A 'readable$@arg1/s' "$@" ./program
	tree -F 'readable$' | sed 's/<0x[0-9a-f]*>/<>/' | sort | uniq -c | sed 's/^ *//' >shown
	expect_text shown <<-END
		2 readable("");
		2 readable("x"...);
		8 readable("xxx"...);
		2 readable(NULL);
		16 unreadable(<>);
	END
}

test_bad_pointers_are_shown_as_such() {
	expect_bad_pointers_shown --engine=inproc
}

# Each line of a trace of many chunks must be true by itself, however it is cut or filtered.
test_values_stay_with_their_calls() {
	local options
	gcc -O2 -g "$ROOT/bench/fib.c" -o fib
	weft record -a ./fib 2 >/dev/null
	while read -ra options; do
		tree --no-libcall "${options[@]}" | awk -F '[^0-9]+' '
			BEGIN { for (n = 0; n < 30; n++) fib[n] = n < 2 ? n : fib[n - 1] + fib[n - 2] }
			/fib\(.*{/ { open[++depth] = $2 }
			/fib\(.*;/ { checked++; wrong += $3 == "" || fib[$2] != $3 }
			/^ *}.* fib / && depth { checked++; wrong += $2 == "" || fib[open[depth--]] != $2 }
			END { exit wrong || checked < 20 }' || fail "wrong values with ${options[*]}"
	done <<-END
		-F main
		-D 9
		-t 2us
		-r 4ms~
	END
}
