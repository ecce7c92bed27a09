/*
 * Does what each line of its input says, so that a test can act between any two steps. A number
 * makes that many calls of mix(), and is printed when they are done. "exit N" exits.
 */
#include "scenario.h"

int main(void)
{
	char line[64];

	SAY("pid %d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		if (strncmp(line, "exit ", 5) == 0)
			return atoi(line + 5);
		churn(atoi(line));
		SAY("did %s", line);
	}
	return 0;
}
