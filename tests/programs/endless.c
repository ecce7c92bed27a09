/*
 * Calls mix() in an order that does not compress, as often as its argument says or for ever, and
 * prints a checksum.
 */
#include "scenario.h"

int main(int argc, char **argv)
{
	unsigned long left = argc > 1 ? strtoul(argv[1], NULL, 10) : -1UL;
	unsigned sum = 1;

	while (left) {
		unsigned count = 1 + (sum >> 12) % 8;

		count = count < left ? count : left;
		sum = sum * 69069 + churn(count);
		left -= count;
	}
	SAY("sum %u\n", sum);
	return 0;
}
