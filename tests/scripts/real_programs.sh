# shellcheck shell=bash
# Debian's own programs, with every function patched, do real work as they do untraced.

# shellcheck source=tests/redis.sh
source "$ROOT/tests/redis.sh"

PYTHON=/usr/bin/python3.11

# compare_runs OPTIONS COMMAND... runs the command untraced and traced, each in a new folder.
compare_runs() {
	local options
	read -ra options <<<"$1"
	shift
	needs "$1"
	touch input
	mkdir run
	capture untraced env -C run "$@" <input
	expect_status untraced 0
	expect_match untraced.out .
	rm -r run
	mkdir run
	capture traced env -C run "$WEFT" record -d ../weft.data "${options[@]}" "$@" <input
	expect_unharmed
}

# At least 99% of the functions of 5 bytes or more in the file $1 were patched. Every skip in that
# file counts against it, whatever the function's size.
expect_coverage() {
	local file name start end functions=0 skipped
	file=$(realpath "$1")
	name=${file##*/}
	while read -r start end; do
		functions=$((functions + (0x$end - 0x$start >= 5)))
	done < <(readelf --debug-dump=frames,no-follow-links "$file" | sed -n 's/.* FDE .*pc=\(.*\)\.\./\1 /p')
	weft info --skipped >skipped
	skipped=$(grep -cF -- "${name%%.so*}" skipped || true)
	expect_that "the functions in $name" "$functions > 500"
	expect_that "the skips in $name" "$skipped * 100 <= $functions"
}

expect_many_functions() {
	expect_that "the functions that were called" "$(calls | wc -l) >= $1"
}

test_git() {
	export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	export GIT_{AUTHOR,COMMITTER}_{NAME=tester,EMAIL=tester@example.org,DATE='1700000000 +0000'}
	cat >input <<-END
		set -e
		git init -qb main && cp -r "$ROOT/tests/scenarios" . && git add . && git commit -qm one
		sed -i s/mix/blend/ scenarios/*.c && git commit -qam two && git gc -q
		git log --stat -p && git grep -c blend && git blame scenarios/ifunc.c && git fsck
	END
	compare_runs '-P .' /usr/bin/git -c 'alias.work=!sh' work
	expect_many_functions 1000
	expect_coverage /usr/bin/git
}

write_sql() {
	cat >input <<-END
		create table t(id integer primary key, k int, s text);
		with recursive c(x) as (select 1 union all select x + 1 from c where x < $1)
			insert into t select x, x * 7919 % 100, printf('n%d', x * 104729 % 991) from c;
		create index by_s on t(s);
		select k, count(*), max(s), avg(id) from t group by k;
		select json_group_array(b.k) from t a join t b on a.s = b.s where a.id < 20;
	END
}

library_of() {
	ldd "$1" | awk -v name="$2" 'index($1, name) == 1 { print $3 }'
}

test_sqlite() {
	write_sql 5000
	compare_runs '-P . -P .@libsqlite3' /usr/bin/sqlite3 database
	expect_calls 'sqlite3_step>=100 sqlite3_open_v2=1'
	expect_many_functions 500
	expect_coverage "$(library_of /usr/bin/sqlite3 libsqlite3)"
}

# callgrind counts calls by emulating the program, so it shares no method with weft.
test_counts_agree_with_callgrind() {
	needs valgrind /usr/bin/sqlite3
	write_sql 300
	valgrind -q --tool=callgrind --callgrind-out-file=profile --compress-strings=no \
		--separate-recs=1 /usr/bin/sqlite3 <input >/dev/null
	awk -F '[= ]' '$1 == "cfn" { name = $2 }
		$1 == "calls" && name ~ /^sqlite3[A-Za-z0-9_]*$/ { calls[name] += $2 }
		END { for (name in calls) print name "\t" calls[name] }' profile | sort >emulated
	expect_that "the functions that callgrind saw" "$(wc -l <emulated) > 300"

	weft record --no-libcall -P .@libsqlite3 /usr/bin/sqlite3 <input >/dev/null
	weft info --skipped | { grep -oE 'sqlite3[A-Za-z0-9_]*' || true; } >skipped
	grep -vwFf skipped emulated >wanted
	calls | grep -E '^sqlite3[A-Za-z0-9_]*\s' >got
	expect_same wanted got
}

test_lua() {
	cat >input <<-'END'
		local words = {}
		for i = 1, 3000 do words[i] = ("%x"):format(i * 7919 % 4093) end
		table.sort(words, function(a, b) return a:reverse() < b:reverse() end)
		local next_word = coroutine.wrap(function()
			for _, word in ipairs(words) do pcall(coroutine.yield, word) end
		end)
		for i = 1, 200 do print(pcall(error, next_word():gsub("%d", "<%0>") .. "")) end
		collectgarbage()
	END
	compare_runs '' /usr/bin/lua5.4 -
	expect_calls 'lua_yieldk=200 lua_error=200'
	expect_coverage /usr/bin/lua5.4
}

test_perl() {
	cat >input <<-'END'
		use strict; use POSIX; use List::Util 'sum';
		my %seen; $seen{$_ * 7919 % 101} .= "x$_" for 1 .. 3000;
		print map { "$_ " . ($seen{$_} =~ s/x(\d)\d+/$1/gr) . "\n" } sort { $a <=> $b } keys %seen;
		eval { die "caught\n" } or print $@ for 1 .. 50;
		$SIG{USR1} = sub { print "signal\n" }; kill USR1 => $$;
		print sum(map { floor($_ / 3) } 1 .. 100), `echo child`;
	END
	compare_runs '-P . -P .@POSIX -P .@Util' /usr/bin/perl
	expect_calls 'perl_run=1 Perl_die_unwind=50'
	expect_many_functions 500
}

test_python() {
	cat >input <<-'END'
		import concurrent.futures, ctypes, decimal, json, os, re, subprocess
		def work(n):
		    try:
		        return json.dumps({"n": n, "third": str(decimal.Decimal(1) / (n % 7))})
		    except ZeroDivisionError:
		        return re.sub(r"\d", "#", str(n))
		with concurrent.futures.ThreadPoolExecutor(4) as pool:
		    print(*pool.map(work, range(200)), flush=True)
		print(ctypes.CDLL(None).abs(-3), subprocess.check_output(["echo", "child"]), flush=True)
		print("forked") if os.fork() == 0 else os.wait()
	END
	compare_runs '-P . -P .@_json -P .@_decimal -P .@_ctypes' $PYTHON -I -
	expect_calls 'Py_BytesMain=1 PyOS_AfterFork_Child=1'
	expect_many_functions 1500
	expect_coverage $PYTHON
}

test_python_own_tests() {
	$PYTHON -c 'import test.test_generators' || skip "libpython3.11-testsuite is not installed"
	capture traced weft record --no-python $PYTHON -m test test_generators test_coroutines test_exceptions \
		test_struct test_thread test_ctypes
	expect_match traced.out '^All 6 tests OK'
	expect_status traced 0
	expect_many_functions 2500
}

# Serves requests from the server that "$@" starts, and prints its answers.
exercise_redis() {
	redis_start "$@"
	redis-benchmark -s "$REDIS_SOCKET" -n 1000 -c 10 -t set,incr,lpush,sadd,lrange_100 >/dev/null
	redis get counter:__rand_int__
	redis eval 'return {pcall(error, "caught"), redis.call("llen", "mylist")}' 0
	redis bgsave
	await test -s dump.rdb
	rm dump.rdb
	redis_stop
}

test_redis() {
	exercise_redis env >untraced.out
	exercise_redis weft record >traced.out
	expect_same untraced.out traced.out
	expect_calls 'incrCommand=1000 lpushCommand=2000 processCommand>=6000 rdbSave=1'
	expect_coverage "$REDIS_SERVER"
}

test_cxx_compiler() {
	cat >input <<-END
		template <int N> constexpr long fib = fib<N - 1> + fib<N - 2>;
		template <> constexpr long fib<1> = 1;
		template <> constexpr long fib<0> = 0;
		long sum(const long *v, int n) { long s = fib<40>; while (n--) s += v[n]; return s; }
	END
	compare_runs '-P . -P .@cc1plus' /usr/bin/g++ -O2 -S -x c++ -o - -
	expect_many_functions 5000
}

test_rust() {
	needs /usr/bin/rustc
	/usr/bin/rustc --edition=2021 -O -C prefer-dynamic "$ROOT/tests/scenarios/rust_panic.rs"
	compare_runs '-P . -P .@libstd-' "$PWD/rust_panic"
	expect_calls 'descend=120 rust_panic::main=1 std::panicking::rust_panic_with_hook=10'
}

test_weft_itself() {
	build two_threads -pg
	weft record -d outer "$WEFT" record -d inner ./two_threads >/dev/null
	expect_calls 'worker=1 mix=30' -d inner
	expect_calls 'record_to_path=1 planner_plan>=1' -d outer

	capture untraced weft replay -d inner
	capture traced weft record -d outer "$WEFT" replay -d inner
	expect_unharmed
}
