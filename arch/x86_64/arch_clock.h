/* The CPU's own clock. */
#pragma once

#include <stdint.h>

/* The kernel picks this clock source only where it is steady and the same on every CPU. */
#define ARCH_CLOCK_SOURCE "tsc"
#define ARCH_VDSO_CLOCK "__vdso_clock_gettime"

static inline uint64_t arch_ticks(void)
{
	return __builtin_ia32_rdtsc();
}

/* The same, after all that comes before it and before all that follows. */
static inline uint64_t arch_ticks_in_order(void)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	return (uint64_t)high << 32 | low;
}
