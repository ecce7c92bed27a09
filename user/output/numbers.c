/* Writes times and numbers without printf, which would take most of replay's time. */
#include <endian.h>

#include "user/base/clock.h"
#include "user/output/output.h"

/* Each number below 1000 as three digits and a point, with leading zeroes and with spaces. */
#define TEN(prefix)                                                                                \
	prefix "0.", prefix "1.", prefix "2.", prefix "3.", prefix "4.", prefix "5.", prefix "6.", \
		prefix "7.", prefix "8.", prefix "9."
#define NINETY(prefix)                                                                       \
	TEN(prefix "1"), TEN(prefix "2"), TEN(prefix "3"), TEN(prefix "4"), TEN(prefix "5"), \
		TEN(prefix "6"), TEN(prefix "7"), TEN(prefix "8"), TEN(prefix "9")
#define HUNDRED(prefix) TEN(prefix "0"), NINETY(prefix)
#define NINE_HUNDRED                                                                        \
	HUNDRED("1"), HUNDRED("2"), HUNDRED("3"), HUNDRED("4"), HUNDRED("5"), HUNDRED("6"), \
		HUNDRED("7"), HUNDRED("8"), HUNDRED("9")

static const char zero_padded[1000][4] = { HUNDRED("0"), NINE_HUNDRED };
static const char space_padded[1000][4] = { TEN("  "), NINETY(" "), NINE_HUNDRED };

static const struct {
	uint64_t thousandth_ns;
	const char *name;
	const char *style;
} large_units[] = {
	{ NS_PER_US, "ms", STYLE_GREEN },
	{ NS_PER_MS, " s", STYLE_YELLOW },
	{ 60 * NS_PER_MS, " m", STYLE_RED },
	{ 3600 * NS_PER_MS, " h", STYLE_RED },
};

static char *put_thousandths(char *at, uint32_t thousandths)
{
	memcpy(at, space_padded[thousandths / 1000], 4);
	memcpy(at + 4, zero_padded[thousandths % 1000], 4);
	return at + 7;
}

char *put_duration(char *at, uint64_t duration_ns, bool color)
{
	size_t unit = 0;
	uint64_t thousandths;

	if (duration_ns < NS_PER_MS)
		return put_literal(put_thousandths(at, (uint32_t)duration_ns), " us");
	while ((thousandths = duration_ns / large_units[unit].thousandth_ns) >= 1000000) {
		if (++unit == COUNT_OF(large_units))
			return put_literal(put_decimal(at, thousandths / 1000, 7), "  h");
	}
	at = put_literal(put_thousandths(at, (uint32_t)thousandths), " ");
	if (!color)
		return mempcpy(at, large_units[unit].name, 2);
	return put_literal(stpcpy(stpcpy(at, large_units[unit].style), large_units[unit].name),
			   STYLE_PLAIN);
}

char *put_three_digits(char *at, uint32_t below_1000)
{
	return mempcpy(at, zero_padded[below_1000], 3);
}

char *put_bare_duration(char *at, uint64_t duration_ns)
{
	char padded[PUT_BYTES_LIMIT];
	const char *end = put_duration(padded, duration_ns, false);

	for (const char *from = padded + strspn(padded, " "); from < end; from++)
		if (from[0] != ' ' || from[1] != ' ')
			*at++ = *from;
	return at;
}

static inline char *put_six_digits(char *at, uint32_t below_million)
{
	memcpy(at, zero_padded[below_million / 1000], 4);
	memcpy(at + 3, zero_padded[below_million % 1000], 4);
	return at + 6;
}

/* No branch depends on how many digits it has. The table's rows are read as one text. */
static inline char *put_below_1000(char *at, uint32_t number)
{
	size_t zeroes = (number < 10) + (number < 100);

	memcpy(at, (const char *)zero_padded + 4 * (size_t)number + zeroes, 4);
	return at + 3 - zeroes;
}

static inline char *put_below_million(char *at, uint32_t number)
{
	if (number < 1000)
		return put_below_1000(at, number);
	at = put_below_1000(at, number / 1000);
	memcpy(at, zero_padded[number % 1000], 4);
	return at + 3;
}

static char *put_digits(char *at, uint64_t number)
{
	const uint64_t million = 1000000, millions = number / million;

	if (!millions)
		return put_below_million(at, (uint32_t)number);
	if (millions < million)
		at = put_below_million(at, (uint32_t)millions);
	else
		at = put_six_digits(put_digits(at, millions / million), millions % million);
	return put_six_digits(at, number % million);
}

char *put_seconds(char *at, uint64_t time_ns, int whole_width)
{
	uint32_t fraction_ns = time_ns % NS_PER_SECOND;

	at = put_literal(put_decimal(at, time_ns / NS_PER_SECOND, whole_width), ".");
	return put_three_digits(put_six_digits(at, fraction_ns / 1000), fraction_ns % 1000);
}

char *put_decimal(char *at, uint64_t number, int width)
{
	if (width) {
		int length = 1;

		for (uint64_t power = 1, tenth = number / 10; length < width && tenth >= power;
		     power *= 10)
			length++;
		at = put_spaces(at, (size_t)(width - length));
	}
	return put_digits(at, number);
}

/* Each nibble moves to a byte of its own, and those above 9 move on to the letters. */
static inline uint64_t eight_hex_digits(uint32_t number)
{
	const uint64_t ones = UINT64_C(0x0101010101010101);
	uint64_t nibbles = number;

	nibbles = (nibbles | nibbles << 16) & UINT64_C(0x0000ffff0000ffff);
	nibbles = (nibbles | nibbles << 8) & UINT64_C(0x00ff00ff00ff00ff);
	nibbles = (nibbles | nibbles << 4) & 0xf * ones;
	return htobe64(nibbles + '0' * ones +
		       ((nibbles + 6 * ones) >> 4 & ones) * ('a' - '0' - 10));
}

char *put_hex(char *at, uint64_t number, int width)
{
	const int length = (67 - __builtin_clzll(number | 1)) / 4;
	uint64_t digits;

	if (length < width)
		at = put_spaces(at, (size_t)(width - length));
	number <<= 64 - 4 * length;
	digits = eight_hex_digits((uint32_t)(number >> 32));
	memcpy(at, &digits, sizeof(digits));
	digits = eight_hex_digits((uint32_t)number);
	memcpy(at + sizeof(digits), &digits, sizeof(digits));
	return at + length;
}
