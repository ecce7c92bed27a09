# shellcheck shell=bash
# A stripped program is traced all the same, and gets its names from wherever they are.

NAMED='main=1 handle=2 parse=2 mix=6'

# Leaves a stripped ./shape, and its symbols in shape.debug.
build_stripped() {
	build shape -Wl,--build-id
	objcopy --only-keep-debug shape shape.debug
	strip shape
	BUILD_ID=$(readelf -n shape | awk '/Build ID/ { print $3 }')
	MIX=$(printf 'shape+0x%x' "0x$(nm shape.debug | awk '$3 == "mix" { print $1 }')")
}

# Moves the symbols to the path $1.
file_symbols() {
	install -D shape.debug "$1"
	rm shape.debug
}

record() {
	weft record "$@" ./shape >/dev/null
}

test_without_names() {
	build_stripped
	rm shape.debug
	record
	expect_calls "$MIX=6 mix=0 usleep=1"
}

test_debug_link() {
	build_stripped
	objcopy --add-gnu-debuglink=shape.debug shape
	record
	expect_calls "$NAMED"
	file_symbols .debug/shape.debug
	record
	expect_calls "$NAMED"
}

test_build_id() {
	build_stripped
	file_symbols "debug/.build-id/${BUILD_ID:0:2}/${BUILD_ID:2}.debug"
	unshare -Urm mount --bind debug /usr/lib/debug ||
		skip "mounting over /usr/lib/debug in a private namespace is not allowed here"
	unshare -Urm sh -c "mount --bind debug /usr/lib/debug && $WEFT record ./shape" >/dev/null
	expect_calls "$NAMED"
}

test_mini_debug_info() {
	needs xz
	build_stripped
	strip --strip-debug shape.debug
	xz shape.debug
	objcopy --add-section .gnu_debugdata=shape.debug.xz shape
	rm shape.debug.xz
	record
	expect_calls "$NAMED"
}

test_with_syms_when_recording() {
	build_stripped
	file_symbols symbols/shape
	record --with-syms symbols -P '^(parse|mix)$'
	rm -r symbols
	expect_calls 'main=0 parse=2 mix=6'
}

test_with_syms_when_reading() {
	build_stripped
	file_symbols symbols/shape
	record
	rm shape
	expect_calls "$MIX=6"
	expect_calls "$NAMED" --with-syms symbols
	expect_calls 'main=0 parse=2 mix=4' --with-syms symbols -F parse
}

test_symbols_of_another_build_are_not_used() {
	build shape -DNAP_MS=1 -Wl,--build-id
	install -D shape symbols/shape
	build_stripped
	rm shape.debug
	record --with-syms symbols
	expect_calls "$MIX=6 mix=0" --with-syms symbols
}

test_debuginfod_only_when_asked() {
	build_stripped
	file_symbols "server/buildid/$BUILD_ID/debuginfo"
	export DEBUGINFOD_CACHE_PATH=$PWD/cache
	record
	expect_calls "$MIX=6 mix=0"
	DEBUGINFOD_URLS=file://$PWD/server record
	expect_calls "$NAMED"
}
