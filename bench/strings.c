/* Short calls into libc. Takes a number of rounds, of 4,000 calls each, and prints a checksum. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	static const char *volatile words[] = { "12", "warp", "345", "shuttle" };
	long turns = 1000 * (argc > 1 ? atol(argv[1]) : 1);
	unsigned sum = 0;

	for (long i = 0; i < turns; i++) {
		const char *word = words[i % 4];

		sum = sum * 31 + strlen(word) + strtol(word, NULL, 10);
		sum += (strcmp(word, words[sum % 4]) > 0) + (strchr(word, 't') != NULL);
	}
	printf("checksum %08x\n", sum);
	return 0;
}
