/*
 * A JavaScript interpreter: deep call trees, and errors by longjmp. Takes a number of rounds and
 * prints a checksum.
 */
#include "duktape.h"
#include <stdio.h>
#include <stdlib.h>

static const char js[] =
	"(function (n) { var h = 0, s = 1;"
	" function rnd() { return s = (s * 16807) % 2147483647; }"
	" function fib(k) { return k < 2 ? k : fib(k - 1) + fib(k - 2); }"
	" for (var r = 0; r < n; r++) { var a = [];"
	"  for (var i = 0; i < 50; i++) a.push({ id: rnd() % 1000, name: 'u' + rnd() });"
	"  for (i = 1; i < a.length; i++) { var v = a[i], j = i;"
	"   for (; j > 0 && a[j - 1].name > v.name; j--) a[j] = a[j - 1]; a[j] = v; }"
	"  var t = JSON.stringify(JSON.parse(JSON.stringify(a))).replace(/u(\\d)/g, '$1v');"
	"  for (i = 0; i < t.length; i += 16) h = (h * 31 + t.charCodeAt(i)) >>> 0;"
	"  try { throw new Error('e' + r); } catch (e) { h = (h + e.message.length) >>> 0; }"
	"  h = (h + fib(10)) >>> 0; }"
	" return h; })";

int main(int argc, char **argv)
{
	duk_context *ctx = duk_create_heap_default();

	duk_eval_string(ctx, js);
	duk_push_int(ctx, argc > 1 ? atoi(argv[1]) : 150);
	duk_call(ctx, 1);
	printf("checksum %08x\n", (unsigned)duk_get_uint(ctx, -1));
	duk_destroy_heap(ctx);
	return 0;
}
