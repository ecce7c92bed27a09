// Exceptions with the C++ runtime and the unwinder linked in, where no symbol can be interposed.
// flags: -static-libstdc++ -static-libgcc
// calls: total=40 parse=40 mix=40
#include "scenario.h"

static unsigned sum;

struct Guard {
	~Guard()
	{
		sum = mix(sum);
	}
};

TRACED int parse(int value)
{
	if (value * 1000 % 4000 == 0)
		throw value;
	return value * 2;
}

TRACED int total(int value)
{
	Guard guard;
	return parse(value) + 1;
}

int main()
{
	int caught = 0;
	for (int i = 0; i < 40; i++) {
		try {
			sum += total(i);
		} catch (int) {
			caught++;
		}
	}
	printf("caught %d sum %u\n", caught, sum);
}
