// Turns faults into exceptions, as Ada does. They happen in the instructions that a patch moves.
// compilers: gcc
// flags: -fnon-call-exceptions
// modes: usual stripped
// calls: load=2 call_through=1 guarded=3 mix=3
#include "scenario.h"

static unsigned sum;

struct Guard {
	~Guard()
	{
		sum = mix(sum);
	}
};

static void on_fault(int)
{
	throw 1;
}

TRACED int load(void *pointer)
{
	return *static_cast<int *>(pointer) * 1000;
}

TRACED int call_through(void *pointer)
{
	return (*static_cast<int (**)()>(pointer))() + 1;
}

TRACED int guarded(int (*function)(void *), void *pointer)
{
	Guard guard;

	try {
		return function(pointer);
	} catch (int) {
		return -1;
	}
}

int main()
{
	struct sigaction action = {};
	int value = 3;

	action.sa_handler = on_fault;
	action.sa_flags = SA_NODEFER;
	sigaction(SIGSEGV, &action, nullptr);
	REQUIRE(guarded(load, nullptr) == -1);
	REQUIRE(guarded(call_through, nullptr) == -1);
	REQUIRE(guarded(load, &value) == 3000);
	SAY("sum %u\n", sum);
}
