// A function that is both a library call and traced itself shows once. The library's own calls
// into other libraries do not show.
// flags: -fno-builtin
// library: linked
// calls: lib_parse=2 strlen=1 strtol=0
// view: -F main
// tree:
// main() {
//   lib_parse() {
//     lib_twice();
//   } /* lib_parse */
//   lib_parse() {
//     lib_twice();
//   } /* lib_parse */
//   strlen();
//   printf();
// } /* main */
#include "scenario.h"

long lib_parse(const char *text);

#ifdef LIBRARY
TRACED_LOCAL long lib_twice(long x)
{
	return x * 1000003 + x;
}

TRACED long lib_parse(const char *text)
{
	return lib_twice(strtol(text, NULL, 10)) + 1;
}
#else
int main(void)
{
	const char *volatile text = "41";
	long sum = lib_parse(text);

	sum += lib_parse(text);
	printf("sum %zu\n", sum + strlen(text));
	return 0;
}
#endif
