/* The reading commands that a fuzzed trace goes through. */
#include <libiberty/libiberty.h>

#include "cmd/options.h"
#include "tests/fuzz/fuzz.h"

static const char *const views[] = {
	"replay",
	"replay -f all --column-view --color=yes --libname --srcline",
	"replay --flat --no-merge",
	"replay --fold",
	"replay --format=html -r 1us~1ms",
	"replay -F . -N ^l -D 3 -t 100ns",
	"replay -C leaf -H inner -T fib@backtrace,color=red -T outer@trace_off",
	"replay -F .@if:arg1>2 -L varied.c",
	"replay --slow outer@1us",
	"replay -N outer",
	"replay -t 1ms",
	"replay --slowest 2 -F outer",
	"report",
	"report -f all",
	"report --task",
	"report --format=json",
	"report --format=csv --avg-self",
	"report --histogram outer",
	"report --leaks",
	("report --config " FUZZ_CONFIG),
	"report --diff %s",
	"graph",
	"graph leaf",
	"graph --task",
	"graph --diff %s",
	"info",
	"info --task",
	"info --skipped",
	"dump",
	"dump --chrome",
	"dump --flame-graph",
	"dump --graphviz",
	"dump --mermaid",
	"dump --format=perfetto",
	"dump --format=pprof",
	"dump --format=svg",
	"dump --format=svg --diff %s",
	"dump --format=csv",
	"dump --format=html",
};

const size_t fuzz_view_count = COUNT_OF(views);

static void run(void *context)
{
	const struct options *options = context;

	options->command->run(options);
}

void fuzz_command(const char *line)
{
	char **argv = buildargv(line);
	struct options options;

	if (!fuzz_parse(&options, argv))
		fuzz_fail(__FILE__, __LINE__, line);
	fuzz_attempt(run, &options);
	options_free(&options);
	freeargv(argv);
}

void fuzz_view(size_t number, const char *path)
{
	char *view = must_format(views[number % COUNT_OF(views)], path);
	char *line = must_format("weft %s -d %s", view, path);

	fuzz_command(line);
	free(line);
	free(view);
}
