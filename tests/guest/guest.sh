# shellcheck shell=bash disable=SC2153
# Runs part of a script test under another kernel, in QEMU.

# Copies the libraries that the programs among the files $2... need to their places under $1.
copy_libraries() {
	{ ldd "${@:2}" 2>/dev/null || true; } | awk '/^\t/ && match($0, /\/[^ ]*/) {
		print substr($0, RSTART, RLENGTH) }' | sort -u | xargs -r cp -L --parents -t "$1"
}

# Makes the guest's file system in the folder $1, with the script on standard input.
make_guest_root() {
	local root=$1
	mkdir -p "$root"/{bin,dev,etc,proc,sys,tmp,test,weft}
	cat >"$root/script"
	cp "$ROOT/tests/guest/init" "$root"
	cp "$(command -v busybox)" "$root/bin"
	cp "$WEFT" "$(dirname "$WEFT")/libweft.so" "$root/weft"
	cp -a . "$root/test"
	echo 'nobody:x:65534:65534::/tmp:/bin/sh' >"$root/etc/passwd"
	copy_libraries "$root" "$root"/{bin,weft,test}/*
	chmod 755 "$root"
	chmod 1777 "$root"/{tmp,test}
}

# in_guest SERIES, with a script on standard input, boots Debian's kernel of that series and runs
# the script as root, with busybox's `sh -e`, in a copy of the test's folder. The files that it
# makes are copied back, and its output is left in guest.out. The test fails if the script does, or
# if the kernel reports a bug.
in_guest() {
	local kernel work
	needs qemu-system-x86_64 busybox cpio apt-get
	kernel=$("$ROOT/tests/guest/kernel" "$1") || skip "Debian's kernel $1 cannot be downloaded"
	work=$(mktemp -d -p "$SCRATCH")
	at_exit rm -rf "$work"
	make_guest_root "$work/root"
	(cd "$work/root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"

	qemu-system-x86_64 -accel tcg -cpu qemu64 -smp "${GUEST_CPUS:-1}" -m 1024 -nodefaults \
		-nic none -display none -no-reboot -kernel "$kernel" -initrd "$work/initrd" \
		-serial file:guest.console -serial "file:$work/results" </dev/null \
		-append 'console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable'
	zcat <"$work/results" | cpio --quiet -idu --no-preserve-owner ||
		fail "the guest sent no results:" "$(tail -n 30 guest.console)"
	expect_no_match guest.dmesg 'BUG:|Oops|Call Trace'
	[[ $(<guest.status) == 0 ]] || fail "the guest's script failed:" "$(tail -n 30 guest.out)"
}
