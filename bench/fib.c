/* Recursion on one thread. Takes a number of rounds and prints a checksum. */
#include <stdio.h>
#include <stdlib.h>

#include "fib.h"

int main(int argc, char **argv)
{
	printf("checksum %08x\n", fib_rounds(argc > 1 ? atol(argv[1]) : 1));
	return 0;
}
