# shellcheck shell=bash
# make install, uninstall and deb; builds that lack something; and when make rebuilds.

# The make that runs the tests must not pass its variables on.
make_here() {
	env -u MAKEFLAGS -u MFLAGS -u MAKELEVEL -u BUILD make -C "$ROOT" --no-print-directory \
		O="$PWD/out" "$@"
}

# The same, with the weft that is tested in place of a new one.
make_with_built() {
	mkdir -p out/stamps
	[[ -e out/weft ]] || cp "$WEFT" "${WEFT%/*}/libweft.so" out
	make_here -s -o "$PWD/out/weft" -o "$PWD/out/libweft.so" "$@"
}

expect_recording_by() {
	[[ -e shape ]] || build shape
	rm -f weft.data
	unprivileged "$1" record ./shape >/dev/null
	WEFT=$1 expect_calls main=1
}

test_installs_moves_and_uninstalls() {
	local place="it's: a place" file
	needs scdoc
	mkdir -p "$place/opt/bin" && touch "$place/opt/bin/other"
	(umask 077 && make_with_built install DESTDIR="$PWD/$place" PREFIX=/opt)
	for file in bin/weft lib/weft/libweft.so include/weft.h share/man/man1/weft{,-record}.1 \
		share/bash-completion/completions/weft share/zsh/site-functions/_weft \
		share/doc/weft/{README.md,docs/install.md,docs/page.png,examples/{ftrace.fcf,scripts/files.py}}; do
		[[ -s $place/opt/$file ]] || fail "$file was not installed"
	done
	expect_equal "what others cannot read" "$(find "$place/opt" ! -perm -o+r)" ""

	mv "$place" "moved $place"
	ln -s "moved $place/opt/bin/weft" link
	expect_recording_by "$PWD/link"
	mv "moved $place/opt/lib/weft/libweft.so" away
	WEFT=$PWD/link expect_refusal 'cannot open .*/opt/lib/weft/libweft.so' record ./shape
	mv away "moved $place/opt/lib/weft/libweft.so"

	make_here -s uninstall DESTDIR="$PWD/moved $place" PREFIX=/opt WITHOUT=man
	expect_equal "what is left" "$(find "moved $place" -type f -o -name '*weft*')" \
		"moved $place/opt/bin/other"
}

test_makes_a_package() {
	needs dpkg-shlibdeps scdoc
	DEB_COMPRESSION_LEVEL=0 make_with_built deb
	dpkg-deb -f out/weft_*.deb >control
	expect_match control "^Version: $("$WEFT" --version | sed -n 's/^weft //p')\$"
	expect_match control '^Depends: libc6 \(>= .*libdw1.*libelf1.*libzstd1'
	expect_match control '^Built-Using: capstone \(= '
	dpkg-deb -R out/weft_*.deb unpacked
	(cd unpacked && md5sum --quiet -c DEBIAN/md5sums)
	zcat unpacked/usr/share/doc/weft/changelog.gz | dpkg-parsechangelog -l - >changes
	expect_match changes "^$(grep ^Version: control)\$"
	expect_match unpacked/usr/share/doc/weft/copyright '^MIT License'
	expect_recording_by "$PWD/unpacked/usr/bin/weft"
}

# It takes the objects that are there, so only the stand-ins are compiled.
test_without_features_it_records_and_refuses_by_name() {
	local part
	mkdir out
	for part in stamps generated bpf obj page man; do
		cp -a "$BUILD/$part" out
	done
	rm out/obj/user/base/features.c.o
	cp "$BUILD/libweft.so" out
	make_here -s -o "$PWD/out/stamps/compile" WERROR=1 WITHOUT='bpf events tui man' "$PWD/out/weft"
	WEFT=$PWD/out/weft
	nm "$WEFT" >symbols
	expect_no_match symbols ' (bpf_object__open|tep_alloc|newterm)'
	weft --version >version
	expect_match version '^features: -bpf -events -tui -man$'
	expect_recording_by "$WEFT"
	expect_refusal "'bpf'; install clang bpftool libbpf-dev" record -k ./shape
	expect_refusal "'bpf'; install" record --engine=uprobe ./shape
	expect_refusal "'events'; install libtraceevent-dev" record -E a:b ./shape
	expect_refusal "'tui'; install libncurses-dev" tui
	"$WEFT" doctor >findings
	expect_match findings "^uprobe engine +no .*'bpf'; install"
}

test_says_what_is_missing() {
	local header
	make_here features BPFTOOL=absent >summary
	expect_match summary '^ +bpf +no .*install .*bpftool'

	mkdir headers
	for header in stdio.h gelf.h zlib.h; do
		touch "headers/$header"
	done
	make_here features CPPFLAGS="-nostdinc -I$PWD/headers" >summary
	expect_match summary '^ +tui +no .*install libncurses-dev'
	capture made make_here CPPFLAGS="-nostdinc -I$PWD/headers"
	expect_status made 2
	expect_match made.err 'cannot build without libdw-dev libiberty-dev uthash-dev libzstd-dev'

	capture made make_here WITHOUT=bfp
	expect_match made.err "WITHOUT names 'bfp'; the features are bpf"
	[[ ! -e out ]] || fail "something was built"
}

test_rebuilds_when_flags_change_and_only_then() {
	local object=$PWD/out/obj/user/base/temporary.c.o
	expect_equal "the first" "$(make_here "$object")" "  CC      user/base/temporary.c"
	expect_equal "the second" "$(make_here "$object" WERROR=1 WITHOUT=tui | grep -c CC)" 0
	make_here "$object" CFLAGS="-DWORDS='a b'" V=1 >made
	expect_match made "-DWORDS='a b' .* -c -o "
	make_here -q "$object" CFLAGS="-DWORDS='a b'"
	make_here "$object" CFLAGS="-DWORDS='a b'" LTO=1 V=1 >made
	expect_match made ' -flto'
}

test_spares_other_files_in_the_build_folder() {
	mkdir -p out/bench && touch out/notes
	capture made make_here clean
	expect_match made.err 'out/bench is in the way'
	rmdir out/bench
	make_here -s "$PWD/out/obj/user/base/temporary.c.o"
	make_here clean
	expect_equal "what is left" "$(ls out)" notes
}
