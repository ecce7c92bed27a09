/* The whole output of each command, on a small trace that has every kind of event. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "tests/unit/traces.h"

enum {
	MAIN,
	WORK,
	LIBRARY,
	COROUTINE,
	HOSTILE
};

static const char *const names[] = { "main", "_ZN3Job3runEi", "libcall", "coro", "bad\033[2J" };

#define AT(us, kind, value)                                         \
	{                                                           \
		START_NS + (us)*UINT64_C(1000), EVENT_##kind, value \
	}

/* The coroutine starts in the second thread and ends in the first, which is then killed. */
static struct event first[] = {
	AT(0, ENTRY, MAIN),	  AT(1, ENTRY, WORK), AT(2, ENTRY, WORK),
	AT(3, ENTRY, LIBRARY),	  AT(5, EXIT, 0),     AT(6, UNWIND, 0),
	AT(8, EXIT, 0),		  AT(30, STACK, 1),   AT(30, RESUME, COROUTINE),
	AT(34, EXIT, 0),	  AT(34, STACK, 0),   AT(35, LOST, 7),
	AT(2000, ENTRY, HOSTILE),
};
static struct event second[] = {
	AT(10, INHERIT, MAIN), AT(11, STACK, 1), AT(11, ENTRY, COROUTINE),
	AT(14, SUSPEND, 0),    AT(14, STACK, 0), AT(20, CLOSE, 0),
};

#define WARNINGS                                                                                   \
	"weft: 7 events were lost between those read, so counts and times are incomplete\n"        \
	"weft: some times are upper bounds: the return of 1 of the calls was not seen, and later " \
	"calls may be shown inside them\n"

static const struct example {
	const char *arguments;
	int status;
	const char *output;
} examples[] = {
	{ "replay", 0,
	  "# DURATION     TID     FUNCTION\n"
	  "            [   100] | main() {\n"
	  "            [   100] |   Job::run() {\n"
	  "            [   100] |     Job::run() {\n"
	  "   2.000 us [   100] |       libcall();\n"
	  "   4.000 us [   100] |     } /* Job::run: unwound */\n"
	  "   7.000 us [   100] |   } /* Job::run */\n"
	  "   3.000 us [   101] |   coro(); /* suspended */\n"
	  "  10.000 us [   101] | } /* main: returned unseen */\n"
	  "            [   100] |   coro() { /* resumed */\n"
	  "   7.000 us [   100] |   } /* coro */\n"
	  "            [   100] |   /* LOST 7 events */\n"
	  "            [   100] |   bad\\x1b[2J() {\n"
	  "\n"
	  "weft stopped tracing with remaining functions\n"
	  "=============================================\n"
	  "task: 100 (killed by signal 11, SIGSEGV)\n"
	  "[1] bad\\x1b[2J\n"
	  "[0] main\n"
	  "\n" },
	{ "replay -F Job::run -f time,delta,addr,module --libname --no-merge --no-comment --tid "
	  "100",
	  0,
	  "#   ADDRESS        TIMESTAMP      TIMEDELTA      MODULE NAME   FUNCTION\n"
	  "         1010        5.000001000   1.000 us             demo | Job::run() {\n"
	  "         1010        5.000002000   1.000 us             demo |   Job::run() {\n"
	  "         1020        5.000003000   1.000 us        libc.so.6 |     libcall@libc.so.6() "
	  "{\n"
	  "         1020        5.000005000   2.000 us        libc.so.6 |     }\n"
	  "         1010        5.000006000   1.000 us             demo |   } /* unwound */\n"
	  "         1010        5.000008000   2.000 us             demo | }\n"
	  "                     5.000035000  27.000 us                  | /* LOST 7 events */\n" },
	{ "replay -r 4us~12us", 0,
	  "#  ELAPSED   DURATION     TID     FUNCTION\n"
	  "   5.000 us   2.000 us [   100] |       } /* libcall */\n"
	  "   6.000 us   4.000 us [   100] |     } /* Job::run: unwound */\n"
	  "   8.000 us   7.000 us [   100] |   } /* Job::run */\n"
	  "  11.000 us            [   101] |   coro() {\n" },
	{ "replay -t 1ms -f none --color=yes", 0,
	  "main() {\n"
	  "  coro();\033[90m /* suspended */\033[0m\n"
	  "}\033[90m /* main: returned unseen */\033[0m\n"
	  "  coro() {\033[90m /* resumed */\033[0m\n"
	  "  }\033[90m /* coro */\033[0m\n"
	  "  \033[91m/* LOST 7 events */\033[0m\n"
	  "  bad\\x1b[2J() {\n"
	  "\n"
	  "weft stopped tracing with remaining functions\n"
	  "=============================================\n"
	  "task: 100 (killed by signal 11, SIGSEGV)\n"
	  "[1] bad\\x1b[2J\n"
	  "[0] main\n"
	  "\n" },
	{ "report", 0,
	  "  Total time   Self time       Calls  Function\n"
	  "  ==========  ==========  ==========  ====================\n"
	  "    2.011 ms    1.996 ms           1  main\n"
	  "    7.000 us    5.000 us           2  Job::run\n"
	  "    7.000 us    7.000 us           1  coro\n"
	  "    2.000 us    2.000 us           1  libcall\n"
	  "    1.000 us    1.000 us           1  bad\\x1b[2J\n" WARNINGS },
	{ "report --avg-total -s max", 0,
	  "   Total avg   Total min   Total max  Function\n"
	  "  ==========  ==========  ==========  ====================\n"
	  "    2.001 ms    2.001 ms    2.001 ms  main\n"
	  "    5.500 us    4.000 us    7.000 us  Job::run\n"
	  "    7.000 us    7.000 us    7.000 us  coro\n"
	  "    2.000 us    2.000 us    2.000 us  libcall\n"
	  "    1.000 us    1.000 us    1.000 us  bad\\x1b[2J\n" WARNINGS },
	{ "report -r 4us~7us -f call,total -s func --demangle=full", 0,
	  "  Total time       Calls  Function\n"
	  "  ==========  ==========  ====================\n"
	  "    3.000 us           2  Job::run(int)\n"
	  "    1.000 us           1  libcall\n"
	  "    3.000 us           1  main\n" },
	{ "report --task", 0,
	  "  Total time   Self time     TID   Num funcs  Task name\n"
	  "  ==========  ==========  ======  ==========  ====================\n"
	  "    2.001 ms    2.001 ms     100           5  demo\n"
	  "   10.000 us   10.000 us     101           1  demo\n" WARNINGS },
	{ "graph", 0,
	  "# Function Call Graph for 'demo' (session: 000000012a05f200)\n"
	  "========== FUNCTION CALL GRAPH ==========\n"
	  "# TOTAL TIME   FUNCTION\n"
	  "    2.011 ms : (1) demo\n"
	  "    2.011 ms : (1) main\n"
	  "    7.000 us :  +-(1) Job::run\n"
	  "    4.000 us :  | (1) Job::run\n"
	  "    2.000 us :  | (1) libcall\n"
	  "             :  | \n"
	  "    7.000 us :  +-(1) coro\n"
	  "             :  | \n"
	  "    1.000 us :  +-(1) bad\\x1b[2J\n"
	  "\n" WARNINGS },
	{ "graph Job::run -f +self", 0,
	  "# Function Call Graph for 'Job::run' (session: 000000012a05f200)\n"
	  "=============== BACKTRACE ===============\n"
	  " backtrace #0: hit 1, time   7.000 us\n"
	  "   [0] main (0x1000)\n"
	  "   [1] Job::run (0x1010)\n"
	  "\n"
	  "========== FUNCTION CALL GRAPH ==========\n"
	  "# TOTAL TIME   SELF TIME   FUNCTION\n"
	  "    7.000 us    3.000 us : (1) Job::run\n"
	  "    4.000 us    2.000 us : (1) Job::run\n"
	  "    2.000 us    2.000 us : (1) libcall\n"
	  "\n" WARNINGS },
	{ "graph --task", 0,
	  "========== TASK GRAPH ==========\n"
	  "# TOTAL TIME   SELF TIME     TID     TASK NAME\n"
	  "    2.001 ms    2.001 ms  [   100] : demo\n"
	  "   21.000 us   21.000 us  [   101] :  +-demo\n"
	  "\n" },
	{ "info", 0,
	  "# system information\n"
	  "# ==================\n"
	  "#\n"
	  "# process information\n"
	  "# ===================\n"
	  "# number of tasks     : 2\n"
	  "# task list           : 100(demo), 101(demo)\n"
	  "# number of events    : 19\n"
	  "\n" },
	{ "info --task", 0,
	  "#         TIMESTAMP       FLAGS     TID    TASK              DATA SIZE\n"
	  "             5.000000000  FS     [   100]  demo                  0.001 MB\n"
	  "             5.000000000         [   101]  demo                  0.000 MB\n" },
	{ "dump --tid 101", 0,
	  "weft file header: modules       = 2\n"
	  "weft file header: functions     = 5\n"
	  "weft file header: tasks         = 2\n"
	  "\n"
	  "reading task 101\n"
	  "5.000010000    101: [inherit] main(1000) depth: 0\n"
	  "5.000011000    101: [entry] coro(1030) depth: 1\n"
	  "5.000014000    101: [suspend] coro(1030) depth: 1\n"
	  "5.000020000    101: [close] main(1000) depth: 0\n"
	  "note: some times are upper bounds: the return of 1 of the calls was not seen, and later "
	  "calls may be shown inside them\n"
	  "weft: some times are upper bounds: the return of 1 of the calls was not seen, and later "
	  "calls may be shown inside them\n" },
	{ "dump --format=csv", 0,
	  "id,parent,depth,pid,tid,start_ns,total_ns,self_ns,kind,function,module,began,ended,"
	  "arguments,retval,details,callsite\n"
	  "4,3,3,100,100,5000003000,2000,2000,library,libcall,/lib/libc.so.6,,,,,,\n"
	  "3,2,2,100,100,5000002000,4000,2000,user,Job::run,/bin/demo,,unwound,,,,\n"
	  "2,1,1,100,100,5000001000,7000,3000,user,Job::run,/bin/demo,,,,,,\n"
	  "5,,0,100,101,5000010000,10000,7000,user,main,/bin/demo,inherited,unseen,,,,\n"
	  "6,5,1,100,101,5000011000,7000,7000,user,coro,/bin/demo,,,,,,\n"
	  "7,1,1,100,100,5000035000,0,0,lost,,,,,,,events=7,\n"
	  "8,1,1,100,100,5002000000,1000,1000,user,bad\\x1b[2J,/bin/demo,,unfinished,,,,\n"
	  "1,,0,100,100,5000000000,2001000,1989000,user,main,/bin/"
	  "demo,,unfinished,,,,\n" WARNINGS },
	{ "dump --chrome --tid 100 -r 32us~40us", 0,
	  "{\"traceEvents\":[\n"
	  "{\"ts\":0,\"ph\":\"M\",\"pid\":100,\"name\":\"process_name\",\"args\":{\"name\":\"[100] "
	  "demo\"}},\n"
	  "{\"ts\":0,\"ph\":\"M\",\"pid\":100,\"name\":\"thread_name\",\"args\":{\"name\":\"[100] "
	  "demo\"}},\n"
	  "{\"ts\":5000032.000,\"ph\":\"B\",\"pid\":100,\"name\":\"main\",\"args\":{\"began\":"
	  "\"cut\"}},\n"
	  "{\"ts\":5000032.000,\"ph\":\"B\",\"pid\":100,\"name\":\"coro\",\"args\":{\"began\":"
	  "\"cut\"}},\n"
	  "{\"ts\":5000034.000,\"ph\":\"E\",\"pid\":100,\"name\":\"coro\"},\n"
	  "{\"ts\":5000035.000,\"ph\":\"i\",\"pid\":100,\"name\":\"LOST\",\"cat\":\"lost\",\"tid\":"
	  "100,\"args\":{\"events\":7}},\n"
	  "{\"ts\":5000040.000,\"ph\":\"E\",\"pid\":100,\"name\":\"main\",\"args\":{\"ended\":"
	  "\"cut\"}}\n"
	  "], \"displayTimeUnit\": \"ns\", \"metadata\": {\n"
	  "\"version\":\"weft " WEFT_VERSION "\",\n"
	  "\"notes\":[\"7 events were lost between those read, so counts and times are "
	  "incomplete\"],\n"
	  "\"recorded_time\":\"\",\n"
	  "\"command_line\":\"\"\n"
	  "} }\n"
	  "weft: 7 events were lost between those read, so counts and times are incomplete\n" },
	{ "dump --flame-graph --sample-time 3us -F Job::run", 0,
	  "Job::run 1\n"
	  "Job::run;Job::run 1\n"
	  "weft: 7 events were lost between those read, so counts and times are incomplete\n" },
	{ "graph mian", 1, "weft: graph 'mian' matches no function; nearest: main\n" },
	{ "report -s speed", 1,
	  "weft: unknown field 'speed' for -s; choose from total, total-avg, total-min, p50, p90, "
	  "p99, p999, total-max, self, self-avg, self-min, self-max, overhead, total-net, "
	  "self-net, call, size, total-stdv, self-stdv, total-min-ts, "
	  "total-max-ts, self-min-ts, self-max-ts, cpu-count, cpu-mask, cpu-list, off-cpu, "
	  "anon-growth, major-faults, minor-faults, cycles, instructions, cache-refs, "
	  "cache-misses, branches, branch-misses, alloc, alloc-self, allocs, allocs-self, "
	  "alloc-time, alloc-time-self, frees, frees-self, peak, leaked, leaked-self, func\n" },
	{ "replay -D 0", 1,
	  "weft: bad value '0' for -D (--depth): expected a whole number from 1 to 2147483647\n" },
	{ "replay --chrome", 1,
	  "weft: --chrome is not an option of 'replay'; see weft replay --help\n" },
};

static int trace_fd;

static void prints_the_example(void **state)
{
	const struct example *example = *state;
	const char *weft = getenv("WEFT");
	char *command = must_format("'%s' -d /dev/fd/%d %s 2>&1", weft ? weft : "build/weft",
				    trace_fd, example->arguments);
	FILE *pipe = popen(command, "r");
	char output[4096] = "";

	assert_in_range(fread(output, 1, sizeof(output) - 1, pipe), 1, sizeof(output) - 2);
	assert_string_equal(output, example->output);
	assert_int_equal(pclose(pipe), W_EXITCODE(example->status, 0));
	free(command);
}

int main(void)
{
	const event_list tasks[] = { { first, COUNT_OF(first), 0 },
				     { second, COUNT_OF(second), 0 } };
	struct CMUnitTest tests[COUNT_OF(examples)];

	trace_fd = make_trace((struct trace_recipe){ tasks, COUNT_OF(tasks), names, COUNT_OF(names),
						     2, 0, SIGSEGV });
	for (size_t i = 0; i < COUNT_OF(examples); i++)
		tests[i] = (struct CMUnitTest){ examples[i].arguments, prints_the_example,
						.initial_state = (void *)&examples[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
