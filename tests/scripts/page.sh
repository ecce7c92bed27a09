# shellcheck shell=bash
# weft dump --format=html: each test makes pages, and page_checks.py uses them in Chromium.

# page NAME [OPTION...]
page() {
	weft dump --format=html "${@:2}" >"$1.html" 2>"$1.err"
	weft report --format=json "${@:2}" >"$1.json" 2>/dev/null
	expect_that "the size of $1.html" "$(stat -c %s "$1.html") < 5000000"
}

check_pages() {
	python3.11 -B "$ROOT/tests/scripts/page_checks.py" "$@"
}

test_panels_and_names() {
	local markup='<img src=x onerror=alert(1)>' program=$'=<b>"\xff\n'
	needs chromium python3.11
	build shape -pg -DNAP_MS=20
	weft record -A handle@arg1/i32 ./shape >/dev/null
	page shape
	page filtered -F store -N usleep
	page ranged -r "$(weft report --format=json -f total-max-ts -F nap -D 1 |
		sed -nE 's/.*ts": ([0-9]+)([0-9]{9}).*/\1.\2/p')~"

	mkdir "$markup"
	sed "s|\"=1+1\"|\"=$markup\"|" "$ROOT/tests/programs/awkward.c" >"$markup/$markup.c"
	gcc -O2 -g -pg -fno-ipa-icf -I"$ROOT/tests/scenarios" "$markup/$markup.c" -o awkward
	objcopy awkward "$program" --redefine-sym 'quoted=say "a", \;' --redefine-sym 'markup=</script><!--' \
		--redefine-sym $'lines=one\ntwo' --redefine-sym "formula==$markup" \
		--redefine-sym $'invalid=\xff\xef\xbf\xbf'
	weft record --no-libcall --srcline -A '.@arg1/s' -A main@arg1/i32 "./$program" '</script>' "$markup"
	page awkward
	expect_no_match awkward.html 'onerror'
	check_pages panels filtered ranged awkward
}

test_kinds_of_traces() {
	needs chromium python3.11
	build recursing -pg
	weft record --no-libcall ./recursing 100000
	page deep
	page empty -t 100s
	head -c -100 deep.html >cut.html
	build flying -pg
	weft record ./flying 3000000 note=1 >/dev/null
	page long
	weft record --flight=64K ./flying 400000 >/dev/null 2>&1
	page flight
	weft record -F note -T note@read=page-fault,callsite ./flying note=1 >/dev/null
	page marks
	build leaky -pg
	weft record --memory ./leaky >/dev/null
	page memory
	check_pages deep empty cut long flight marks memory
}

test_samples() {
	needs chromium python3.11
	needs_unprivileged_perf
	echo 'int main(void) { extern long clock(void); while (clock() < 50000) for (volatile int i = 0; i < 99999; i++); }' |
		gcc -x c - -o spin
	weft record --sample ./spin
	page samples
	check_pages samples
}
