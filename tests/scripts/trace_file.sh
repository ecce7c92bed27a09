# shellcheck shell=bash
# The trace file: what it replaces, who may read it, and how a broken one reads.

CALLS=3000000

record_long() {
	build endless -pg
	weft record ./endless $CALLS >/dev/null
	SIZE=$(stat -c %s weft.data)
}

# overwrite FILE OFFSET, with what is on standard input.
overwrite() {
	dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Each reader shows what is left of the trace $1, and says in one line that some is missing.
expect_partial() {
	local command
	for command in report graph 'replay -N churn'; do
		# shellcheck disable=SC2086
		capture read weft $command -d "$1"
		expect_status read 0
		expect_match read.out main
		expect_match read.err '^weft: '
		expect_equal "the lines that $command says" "$(wc -l <read.err)" 1
	done
	expect_that "the calls left" "$(calls_of mix -d "$1") < CALLS"
}

test_is_private_and_valid_zstd() {
	umask 0
	record_long
	expect_equal "the mode" "$(stat -c %a weft.data)" 600
	zstd -qt weft.data
	capture read weft report
	expect_text read.err </dev/null
}

test_needs_no_other_file() {
	record_long
	mkdir elsewhere
	mv weft.data elsewhere/copy
	rm endless
	expect_calls "main=1 mix=$CALLS" -d elsewhere/copy
}

test_previous_trace_is_kept() {
	build endless -pg
	for count in 1 2 3; do
		weft record -d name ./endless $count >/dev/null
	done
	expect_calls mix=3 -d name
	expect_calls mix=2 -d name.old
}

test_program_that_cannot_start_leaves_the_trace() {
	build endless -pg
	weft record ./endless 7 >/dev/null
	expect_refusal no-such-program record ./no-such-program
	expect_calls mix=7
}

test_only_traces_are_overwritten() {
	build endless -pg
	echo precious | tee notes wanted >/dev/null
	zstd -q notes -o notes.zst
	cp notes.zst wanted.zst
	mkdir folder
	ln -s notes link
	for name in notes notes.zst folder link; do
		expect_refusal "$name" record -d $name ./endless 1
		expect_text refused.out </dev/null
		[[ ! -e $name.old ]] || fail "$name was moved"
	done
	echo precious | expect_text notes
	expect_same wanted.zst notes.zst
}

test_old_name_that_is_no_trace_is_not_overwritten() {
	build endless -pg
	weft record -d name ./endless 1 >/dev/null
	echo precious >name.old
	capture again weft record -d name ./endless 1
	echo precious | expect_text name.old
}

test_truncated() {
	record_long
	head -c $((SIZE * 3 / 4)) weft.data >short
	expect_partial short
	expect_calls "mix>=$((CALLS / 4))" -d short
}

test_truncated_in_the_index() {
	record_long
	head -c -1 weft.data >short
	expect_calls "mix=$CALLS" -d short
}

test_damaged() {
	record_long
	printf 'not what was here' | overwrite weft.data $((SIZE / 3))
	expect_partial weft.data
	expect_calls "mix>=$((CALLS / 2))"
}

# Either the trace reads as before or weft says that it does not.
test_no_damage_goes_unnoticed() {
	build shape -pg
	weft record -d whole ./shape >/dev/null
	weft replay -d whole >whole.out
	SIZE=$(stat -c %s whole)
	for ((offset = 0; offset < SIZE; offset += SIZE / 80 + 1)); do
		head -c $offset whole >short
		cp whole flipped
		printf '\125' | overwrite flipped $offset
		for name in short flipped; do
			capture read weft replay -d $name
			expect_that "the status, $name at $offset," "$(<read.status) < 128"
			cmp -s whole.out read.out || expect_match read.err '^weft: '
		done
	done
}

test_not_a_trace() {
	echo 'some words, and enough of them to fill a header' >text
	zstd -q text -o packed
	: >empty
	for command in replay report graph info; do
		for name in text packed empty; do
			expect_refusal "$name.*(not a .*trace|empty)" $command -d $name
		done
		expect_refusal absent $command -d absent
	done
}

# The version and the checksum are at these places in the header; see docs/format.md.
test_newer_version() {
	local version_offset=20 checksum_offset=28 hash=2166136261 byte bits
	build endless -pg
	weft record ./endless 1 >/dev/null
	printf '\143' | overwrite weft.data $version_offset
	for byte in $(od -An -v -tu1 -N $checksum_offset weft.data); do
		hash=$(((hash ^ byte) * 16777619 & 0xffffffff))
	done
	for bits in 0 8 16 24; do
		printf %b "\\0$(printf %o $((hash >> bits & 255)))"
	done | overwrite weft.data $checksum_offset
	expect_refusal 'version 99|newer' replay
}
