// Exceptions through 100 frames with destructors, a rethrow, and a throw caught inside a
// destructor.
// modes: every
// calls: relay=20 descend=2020 release=2020 mix=2040
// calls-within: descend release=2020 mix=2020
#include "scenario.h"

#include <stdexcept>

static unsigned sum;

TRACED void release(int depth)
{
	try {
		if (depth == 50)
			throw depth;
	} catch (int value) {
		sum += value;
	}
	sum = mix(sum + depth);
}

struct Guard {
	int depth;
	~Guard()
	{
		release(depth);
	}
};

TRACED void descend(int depth)
{
	Guard guard{ depth };
	if (depth == 0)
		throw std::runtime_error("bottom");
	descend(depth - 1);
}

TRACED void relay()
{
	try {
		descend(100);
	} catch (...) {
		sum = mix(sum);
		throw;
	}
}

int main()
{
	int caught = 0;
	for (int i = 0; i < 20; i++) {
		try {
			relay();
		} catch (const std::exception &) {
			caught++;
		}
	}
	printf("caught %d sum %u\n", caught, sum);
}
