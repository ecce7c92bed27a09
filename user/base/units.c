/* Parses numbers with units, exactly: a timestamp has more digits than a double. */
#include "user/base/units.h"

#include <ctype.h>
#include <string.h>

#include "user/base/clock.h"
#include "user/base/memory.h"

#define DIGIT_LIMIT 24

struct unit {
	const char *name;
	const char *other_name;
	uint64_t factor;
};

static bool parse_scaled(const char *text, const struct unit *units, size_t unit_count,
			 uint64_t *result)
{
	unsigned __int128 number = 0, divisor = 1;
	bool fraction = false;
	int digits = 0;

	for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
		if (*text == '.') {
			fraction = true;
			continue;
		}
		if (++digits > DIGIT_LIMIT)
			return false;
		number = number * 10 + (unsigned)(*text - '0');
		divisor *= fraction ? 10 : 1;
	}
	text += *text == ' ' && text[1]; /* as weft prints times */
	for (const struct unit *unit = units; digits && unit < units + unit_count; unit++) {
		if (strcasecmp(text, unit->name) != 0 && strcasecmp(text, unit->other_name) != 0)
			continue;
		number = number * unit->factor / divisor;
		*result = (uint64_t)number;
		return number <= INT64_MAX;
	}
	return false;
}

bool parse_count(const char *text, uint64_t *count)
{
	static const struct unit plain = { "", "", 1 };

	return !strchr(text, '.') && parse_scaled(text, &plain, 1, count);
}

bool parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *duration_ns)
{
	const struct unit units[] = {
		{ "", "", default_unit_ns },	       { "ns", "nsec", 1 },
		{ "us", "usec", NS_PER_US },	       { "ms", "msec", NS_PER_MS },
		{ "s", "sec", NS_PER_SECOND },	       { "m", "min", 60 * NS_PER_SECOND },
		{ "h", "hour", 3600 * NS_PER_SECOND }, { "\u00b5s", "\u03bcs", NS_PER_US },
	};

	return parse_scaled(text, units, COUNT_OF(units), duration_ns);
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", "b", 1 },		 { "k", "kb", 1u << 10 },	   { "m", "mb", 1u << 20 },
		{ "g", "gb", 1u << 30 }, { "t", "tb", UINT64_C(1) << 40 },
	};

	return parse_scaled(text, units, COUNT_OF(units), bytes);
}
