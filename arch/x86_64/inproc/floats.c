/* Reads floating-point registers, which the library's own code never touches. */
#include "arch_inproc.h"
#include "inproc/bytes.h"

#define DWARF_XMM0 17
#define DWARF_ST0 33

struct x87_state {
	uint16_t control;
	uint16_t status;
	uint8_t in_use; /* a bit for each, counted from the bottom rather than from the top */
	uint8_t unused[27];
	uint8_t stack[8][ARCH_FLOAT_BYTES];
	uint8_t rest[352];
} __attribute__((aligned(16)));

void arch_read_vector(unsigned number, void *value) __attribute__((visibility("hidden")));

/* A store from an empty register would raise an exception; fxsave changes nothing. */
static __attribute__((noinline)) void read_x87(unsigned number, void *value)
{
	struct x87_state state;

	__asm__ volatile("fxsave %0" : "=m"(state));
	if (state.in_use >> (((state.status >> 11) + number) % 8) & 1)
		memcpy(value, state.stack[number % 8], ARCH_FLOAT_BYTES);
	else
		memset(value, 0xff, ARCH_FLOAT_BYTES); /* not a number */
}

void arch_read_float(unsigned number, void *value)
{
	if (number >= DWARF_ST0)
		read_x87(number - DWARF_ST0, value);
	else
		arch_read_vector(number - DWARF_XMM0, value);
}
