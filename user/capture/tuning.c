/* --no-randomize-addr, --rt-prio, --clock and --time. */
#include "user/capture/tuning.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/personality.h>

#include "user/base/clock.h"
#include "user/base/message.h"

#define CURRENT_PERSONALITY 0xffffffff
#define CLOCK_READINGS 5
#define CLOCK_DRIFT_LIMIT_NS (10 * NS_PER_US)

bool tuning_before_launch(const struct record_options *options)
{
	if (!options->fixed_addresses ||
	    personality(personality(CURRENT_PERSONALITY) | ADDR_NO_RANDOMIZE) >= 0)
		return true;
	say("--no-randomize-addr is not allowed here: %s", strerror(errno));
	return false;
}

void tuning_after_launch(const struct record_options *options)
{
	const struct sched_param priority = { .sched_priority = (int)options->realtime_priority };

	if (options->realtime_priority && sched_setscheduler(0, SCHED_FIFO, &priority))
		say("recording without --rt-prio, which needs CAP_SYS_NICE and 1 to 99: %s",
		    strerror(errno));
}

/* The quickest of a few readings is the one that nothing interrupted. */
int64_t tuning_clock_offset_ns(const struct record_options *options)
{
	clockid_t id = options->clock == RECORD_CLOCK_RAW ? CLOCK_MONOTONIC_RAW : CLOCK_BOOTTIME;
	uint64_t quickest_ns = UINT64_MAX;
	int64_t offset_ns = 0;

	for (int i = 0; options->clock != RECORD_CLOCK_MONOTONIC && i < CLOCK_READINGS; i++) {
		uint64_t before_ns = monotonic_ns(), other_ns = clock_ns(id);
		uint64_t took_ns = monotonic_ns() - before_ns;

		if (took_ns < quickest_ns) {
			quickest_ns = took_ns;
			offset_ns = (int64_t)(other_ns - before_ns - took_ns / 2);
		}
	}
	return offset_ns;
}

void tuning_check_clock(const struct record_options *options, int64_t offset_ns,
			struct catalog *catalog)
{
	uint64_t drift_ns = imaxabs(tuning_clock_offset_ns(options) - offset_ns);

	if (drift_ns > CLOCK_DRIFT_LIMIT_NS)
		catalog_add_gap(catalog,
				"by the end, timestamps are %" PRIu64
				" us off the clock of --clock",
				drift_ns / NS_PER_US);
}

static void print_time(const char *kind, uint64_t ns)
{
	fprintf(stderr, "%7s time: %6" PRIu64 ".%09" PRIu64 " sec\n", kind, ns / NS_PER_SECOND,
		ns % NS_PER_SECOND);
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

void tuning_print_times(uint64_t elapsed_ns, const struct rusage *usage)
{
	print_time("elapsed", elapsed_ns);
	print_time("system", ns_of(usage->ru_stime));
	print_time("user", ns_of(usage->ru_utime));
}
