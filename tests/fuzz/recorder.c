/* Sets up the recorder for the fuzzers, and stands in for its clock and for its targets. */
#include "tests/fuzz/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>

#include "tests/fuzz/fuzz.h"
#include "user/capture/allocations.h"

#define ROUNDS 3

static const char *const command_lines[RECORDER_KINDS] = {
	"weft record " FUZZ_PROGRAM,
	"weft record -a -W cpu -W var:sink -T outer@read=page-fault -A leaf -T "
	"leaf@callsite " FUZZ_PROGRAM,
	"weft record --memory -P . -N inner " FUZZ_PROGRAM,
	"weft record -F . -t 5ns -T fib@trace,if:arg1>1 -T nap@trace_off --slow "
	"outer@9ns " FUZZ_PROGRAM,
};

/* NOLINTBEGIN(*reserved-identifier, cert-dcl*): the linker chooses these names */
void __wrap_tick_span_advance(struct tick_span *span)
{
	*span = (struct tick_span){ .start_ticks = span->end_ticks,
				    .start_ns = span->end_ns,
				    .end_ticks = span->end_ticks + ROUND_TICKS,
				    .end_ns = span->end_ns + ROUND_TICKS,
				    .length = ROUND_TICKS,
				    .ns_per_tick = INT64_C(1) << 32,
				    .short_length = UINT32_MAX };
}

int64_t __wrap_tick_span_now(const struct tick_span *span)
{
	return span->length;
}

/* The ids are made up. */
int __wrap_tgkill(pid_t pid __attribute__((unused)), pid_t tid __attribute__((unused)),
		  int number __attribute__((unused)))
{
	errno = ESRCH;
	return -1;
}
/* NOLINTEND(*reserved-identifier, cert-dcl*) */

static void create(struct recorder *recorder, const char *command_line)
{
	const struct record_options *options = &recorder->options.record;
	struct request_module program = { .is_new = true };
	struct drain *drain = &recorder->drain;
	struct catalog *catalog;
	struct filter *filter;
	struct plan plan;

	if (!fuzz_parse(&recorder->options, buildargv(command_line)))
		fuzz_fail(__FILE__, __LINE__, command_line);
	recorder->writer =
		trace_writer_create(open("/dev/null", O_WRONLY | O_CLOEXEC),
				    &(struct trace_writer_options){ .time_unit_ns = 10 });
	FUZZ_REQUIRE(recorder->writer && !drain_create(drain));
	crew_limit(drain->crew, 1);
	filter = filter_create(options->filter);
	catalog = catalog_create(options, module_cache_create(NULL), recorder->writer, filter);
	drain->round.follows_memory = options->plan.memory;
	if (options->plan.memory)
		allocations_declare(catalog);
	drain_connect(drain, catalog, recorder->writer, filter);
	program.number = catalog_add_module(catalog, open(FUZZ_PROGRAM, O_RDONLY | O_CLOEXEC));
	FUZZ_REQUIRE(catalog_plan(catalog, &program, 1, &plan) == PROGRAM_LAYOUT);
	while (catalog_function(catalog, recorder->site_count + 1) != NO_FUNCTION)
		recorder->site_count++;
	FUZZ_REQUIRE(recorder->site_count);
}

struct recorder *recorder_get(size_t kind)
{
	static struct recorder recorders[RECORDER_KINDS];
	struct recorder *recorder = &recorders[kind % RECORDER_KINDS];

	if (!recorder->writer)
		create(recorder, command_lines[kind % RECORDER_KINDS]);
	return recorder;
}

void recorder_drain(struct recorder *recorder, void (*after_first_round)(void *context),
		    void *context)
{
	struct drain *drain = &recorder->drain;

	drain->round.span.end_ticks = 0;
	drain->flushed_ns = drain->round.span.end_ns;
	for (int round = 0; round < ROUNDS; round++) {
		drain_round(drain);
		if (!round && after_first_round)
			after_first_round(context);
	}
	roster_finish(&drain->roster, TASK_ENDED);
	FUZZ_REQUIRE(!trace_writer_error(recorder->writer));
}
