/* The fast ways to write numbers say what printf says, and store no more than they may. */
#include <inttypes.h>

#include "tests/unit/traces.h"
#include "user/output/output.h"

static void expect_stored(char *text, char *end, const char *expected)
{
	assert_int_equal(text[PUT_BYTES_LIMIT], '#');
	*end = '\0';
	assert_string_equal(text, expected);
}

static void check(uint64_t number)
{
	const int width = (int)(random_below(2) * random_below(25));
	char text[PUT_BYTES_LIMIT + 1] = { [PUT_BYTES_LIMIT] = '#' }, expected[PUT_BYTES_LIMIT];

	snprintf(expected, sizeof(expected), "%*" PRIu64, width, number);
	expect_stored(text, put_decimal(text, number, width), expected);
	snprintf(expected, sizeof(expected), "%*" PRIx64, width, number);
	expect_stored(text, put_hex(text, number, width), expected);
	snprintf(expected, sizeof(expected), "%8" PRIu64 ".%09" PRIu64, number / 1000000000,
		 number % 1000000000);
	expect_stored(text, put_timestamp(text, number), expected);
}

static void numbers_are_as_printf_writes_them(void **state)
{
	uint64_t power = 1;

	(void)state;
	for (int digits = 1; digits <= 20; digits++, power *= 10) {
		check(power - 1);
		check(power);
	}
	check(UINT64_MAX);
	for (int i = 0; i < 20000; i++)
		check(((uint64_t)random_below(UINT32_MAX) << 32 | random_below(UINT32_MAX)) >>
		      i % 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_as_printf_writes_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
