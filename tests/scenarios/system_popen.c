// system() and popen() run the program again, through a shell.
// calls: churn=3 mix=300
#include "scenario.h"

int main(int argc, char **argv)
{
	char command[4096], line[64];

	SAY("%s %u\n", argv[argc - 1] == argv[0] ? "first" : "again", churn(100));
	if (argc > 1)
		return 3;
	snprintf(command, sizeof(command), "'%s' again", argv[0]);
	SAY("system %d\n", system(command));

	FILE *child = popen(command, "r");

	REQUIRE(child && fgets(line, sizeof(line), child));
	SAY("popen %d %s", pclose(child), line);
	return 0;
}
