/* The cheapest system call, argv[1] times. */
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
	for (long left = count > 1 ? atol(arguments[1]) : 0; left > 0; left--)
		getppid();
	return 0;
}
