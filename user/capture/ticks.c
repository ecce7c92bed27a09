/* Reads the CPU's clock and the kernel's together. */
#include "user/capture/ticks.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#include "arch_clock.h"
#include "user/base/clock.h"
#include "user/base/memory.h"
#include "user/capture/procfs.h"

#define CLOCK_SOURCE_FILE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define READINGS 3

static bool cpu_clock_is_steady(void)
{
	char *source = procfs_line("", CLOCK_SOURCE_FILE);
	bool steady = source && !strcmp(source, ARCH_CLOCK_SOURCE);

	free(source);
	return steady;
}

/* The kernel gives every process the same vDSO, so the offset holds in the target too. */
static uint64_t vdso_clock_offset(void)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
	void *function = vdso ? dlsym(vdso, ARCH_VDSO_CLOCK) : NULL;

	return function ? (uintptr_t)function - getauxval(AT_SYSINFO_EHDR) : 0;
}

/* The quickest of a few readings is the one that nothing interrupted. */
static void read_clocks(struct tick_span *span)
{
	uint64_t quickest = UINT64_MAX;

	if (span->vdso_clock) {
		span->end_ticks = span->end_ns = monotonic_ns();
		return;
	}
	for (int reading = 0; reading < READINGS; reading++) {
		uint64_t before = arch_ticks_in_order();
		uint64_t ns = monotonic_ns();
		uint64_t took = arch_ticks_in_order() - before;

		if (took <= quickest) {
			quickest = took;
			span->end_ticks = before + took / 2;
			span->end_ns = ns;
		}
	}
}

void tick_span_start(struct tick_span *span)
{
	*span = (struct tick_span){ .vdso_clock = cpu_clock_is_steady() ? 0 : vdso_clock_offset() };
	read_clocks(span);
	tick_span_advance(span);
}

void tick_span_advance(struct tick_span *span)
{
	span->start_ticks = span->end_ticks;
	span->start_ns = span->end_ns;
	read_clocks(span);
	span->length = (int64_t)(span->end_ticks - span->start_ticks);
	if (span->length > 0)
		span->ns_per_tick =
			(int64_t)(((__int128)(span->end_ns - span->start_ns) << 32) / span->length);
	span->short_length = UINT64_MAX / (span->ns_per_tick | 1);
}

int64_t tick_span_now(const struct tick_span *span)
{
	return (int64_t)((span->vdso_clock ? monotonic_ns() : arch_ticks()) - span->start_ticks);
}
