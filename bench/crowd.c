/* Ten thousand functions that call through a pointer. It calls them all for each line of input. */
#include <stdio.h>

static void nothing(void)
{
}

static void (*volatile callback)(void) = nothing;

/* clang-format off */
#define TEN(each, n) \
	each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
	each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(each, n) \
	TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4) \
	TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define THOUSAND(each, n) \
	HUNDRED(each, n##0) HUNDRED(each, n##1) HUNDRED(each, n##2) HUNDRED(each, n##3) \
	HUNDRED(each, n##4) HUNDRED(each, n##5) HUNDRED(each, n##6) HUNDRED(each, n##7) \
	HUNDRED(each, n##8) HUNDRED(each, n##9)
#define ALL(each) \
	THOUSAND(each, 10) THOUSAND(each, 11) THOUSAND(each, 12) THOUSAND(each, 13) \
	THOUSAND(each, 14) THOUSAND(each, 15) THOUSAND(each, 16) THOUSAND(each, 17) \
	THOUSAND(each, 18) THOUSAND(each, 19)

#define DEFINE(n) static int member_##n(int sum) { callback(); return sum + n; }
#define LIST(n) member_##n,

ALL(DEFINE)

static int (*const volatile members[])(int) = { ALL(LIST) };
/* clang-format on */

int main(void)
{
	do {
		int sum = 0;

		for (size_t at = 0; at < sizeof(members) / sizeof(*members); at++)
			sum = members[at](sum);
		printf("sum %d\n", sum);
		fflush(stdout);
	} while (getchar() != EOF);
	return 0;
}
