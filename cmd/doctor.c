/* weft doctor: tries each means of tracing on children of its own, and says how to get the rest. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/rseq.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch.h"
#include "arch_clock.h"
#include "cmd/options.h"
#include "user/base/features.h"
#include "user/base/message.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/inject/tracee.h"
#include "user/capture/kernel/perf.h"
#include "user/capture/kernel/tracefs.h"
#include "user/capture/server.h"
#include "user/capture/ticks.h"
#include "user/capture/uprobe/links.h"
#include "user/script/language.h"

#define SELF "/proc/self/exe"
#define TRIAL_LIMIT_S 60

/* Each check runs in a process of its own. It prints a line, and returns whether all is well. */
typedef bool check_fn(void);

static bool lacks(const char *need)
{
	if (need)
		printf("it needs %s", need);
	return need;
}

/* Runs @run in a child, and gives all that it printed, for the caller to free. */
static bool overhear(bool (*run)(const void *context), const void *context, char **text)
{
	int ends[2], status = 1;
	pid_t child;

	fflush(stdout);
	if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0)
		die("cannot start a process: %s", strerror(errno));
	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		alarm(TRIAL_LIMIT_S);
		status = !run(context);
		fflush(stdout);
		_exit(status);
	}
	close(ends[1]);
	*text = read_whole_file(ends[0]) ?: must_strdup("");
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (WIFSIGNALED(status)) {
		free(*text);
		*text = must_format("the trial ended with the signal '%s'",
				    strsignal(WTERMSIG(status)));
	}
	return !status;
}

/* The program is weft itself, which is there for sure. Its library calls need no symbols. */
static bool trace_self(const void *option)
{
	execl(SELF, "weft", "live", option, "--force", "--no-event", "--",
	      realpath(SELF, NULL) ?: SELF, "--version", NULL);
	say("cannot run %s: %s; mount /proc", SELF, strerror(errno));
	return false;
}

static bool records_with(const char *option, const char *sign, const char *gives)
{
	char *text;
	bool works = overhear(trace_self, option, &text) && strstr(text, sign);
	const char *said = strstr(text, "weft: ");

	said = said ? said + strlen("weft: ") :
		      "a trial recorded nothing; weft -v PROGRAM tells more";
	printf("%s", works ? gives : said);
	free(text);
	return works;
}

static bool check_library(void)
{
	struct server server = { 0 };

	message_divert(stdout);
	if (!server_find_library(&server))
		return false;
	printf("%s", server.library_path);
	return true;
}

static bool check_inproc(void)
{
	return records_with("--engine=inproc", "printf", "a program was recorded, and replayed");
}

static bool check_rseq(void)
{
	const char *tunables = getenv("GLIBC_TUNABLES");

	if (__rseq_size)
		printf("hooks need no system call");
	else if (tunables && strstr(tunables, "rseq=0"))
		printf("recording is much slower; take glibc.pthread.rseq=0 out of GLIBC_TUNABLES");
	else
		printf("recording is much slower; use Linux 4.18 or later, and let the sandbox "
		       "allow rseq()");
	return __rseq_size;
}

static bool check_clock(void)
{
	struct tick_span span;

	tick_span_start(&span);
	if (span.vdso_clock)
		printf("hooks call clock_gettime, which is slower; if the kernel offers it, boot "
		       "with "
		       "clocksource=" ARCH_CLOCK_SOURCE);
	else
		printf("hooks read " ARCH_CLOCK_SOURCE " directly");
	return !span.vdso_clock;
}

static bool seize(const void *context)
{
	pid_t pid = *(const pid_t *)context;
	bool seized = !ptrace(PTRACE_SEIZE, pid, NULL, NULL);

	if (seized)
		printf("-p can enter a running process");
	else
		printf("%s", tracee_explain(pid, -errno));
	return seized;
}

/* Yama lets anybody trace their own child, so one child tries another. */
static bool check_ptrace(void)
{
	pid_t target = fork();
	char *text;
	bool works;

	if (target < 0)
		die("cannot start a process: %s", strerror(errno));
	if (!target) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;)
			pause();
	}
	works = overhear(seize, &target, &text);
	kill(target, SIGKILL);
	waitpid(target, NULL, 0);
	printf("%s", text);
	free(text);
	return works;
}

static bool check_perf(void)
{
	const struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
						    .config = PERF_COUNT_SW_CPU_CLOCK,
						    .exclude_kernel = true };
	int fd = perf_open(&attributes, 0, ANY_CPU);
	char *level = procfs_line("", "/proc/sys/kernel/perf_event_paranoid");

	printf("%s (kernel.perf_event_paranoid is %s)",
	       fd < 0 ? perf_explain(fd) : "scheduling and --sample", level ?: "absent");
	free(level);
	return fd >= 0;
}

static bool check_pmu(void)
{
	const struct perf_event_attr attributes = { .type = PERF_TYPE_HARDWARE,
						    .config = PERF_COUNT_HW_CPU_CYCLES,
						    .exclude_kernel = true };
	int fd = perf_open(&attributes, 0, ANY_CPU);

	if (fd == -ENOENT || fd == -EOPNOTSUPP)
		printf("read=pmu-* has no counters; in a virtual machine, have the host pass its "
		       "PMU on");
	else
		printf("%s", fd < 0 ? perf_explain(fd) : "read=pmu-* has hardware counters");
	return fd >= 0;
}

static bool check_btf(void)
{
	bool is_there = !access(KERNEL_TYPES, R_OK);

	printf("%s", is_there ? KERNEL_TYPES :
				"BPF needs " KERNEL_TYPES
				"; mount /sys, or boot a kernel with CONFIG_DEBUG_INFO_BTF");
	return is_there;
}

static bool check_bpf(void)
{
	bool works = loader_may_load();

	printf("%s", works ? "the kernel takes programs" :
			     loader_explain(errno == ENOSYS ? -ENOSYS : -EPERM));
	return works;
}

static bool check_uprobes(void)
{
	return !lacks(loader_missing()) &&
	       records_with("--engine=uprobe", "printf",
			    "static and Go programs, and --engine=uprobe");
}

static bool check_links(void)
{
	struct linker linker;

	if (lacks(loader_missing()))
		return false;
	loader_prepare(false);
	linker_init(&linker);
	if (linker.has_multi)
		printf("one link takes any number of uprobes");
	else
		printf("each uprobe takes a link, so at most %d are placed; boot Linux 6.10 or "
		       "later",
		       MOST_SINGLE_LINKS);
	return linker.has_multi;
}

static bool check_system_calls(void)
{
	return !lacks(loader_missing()) && records_with("-k", "sys_", "-k and --wakers");
}

static size_t count_offered(const char *path)
{
	char *list = tracefs_read(path);
	size_t count = 0;

	for (const char *at = list; at && (at = strchr(at, '\n')); at++)
		count++;
	free(list);
	return count;
}

static bool check_tracefs(void)
{
	size_t count = count_offered("available_events");

	if (lacks(feature_missing("events") ?: tracefs_missing()) ||
	    lacks(count ? NULL :
			  "a kernel with CONFIG_EVENT_TRACING, and access to its list; run as "
			  "root"))
		return false;
	printf("-E has SDT probes and %zu tracepoints", count);
	return true;
}

/* A hook on one of them would slow every process, so it only looks. */
static bool check_kernel_functions(void)
{
	size_t count;

	if (lacks(loader_missing() ?: tracefs_missing()))
		return false;
	count = count_offered("available_filter_functions");
	if (lacks(count ? NULL : "a kernel with CONFIG_FUNCTION_TRACER, and without lockdown"))
		return false;
	printf("%zu are offered to -K; none was tried", count);
	return true;
}

static bool check_language(const struct language *language)
{
	bool found = language->find_interpreter();

	if (found)
		printf("-S runs %s files", language->extension);
	else
		printf("-S finds no library; install %s", language->package);
	return found;
}

static bool check_python(void)
{
	return check_language(&python_language);
}

static bool check_lua(void)
{
	return check_language(&lua_language);
}

static bool check_tui(void)
{
	return !lacks(feature_missing("tui")) && printf("it is built in");
}

static const struct check {
	const char *name;
	check_fn *run;
	bool is_essential;
} checks[] = {
	{ "libweft.so", check_library, true },
	{ "in-process engine", check_inproc, true },
	{ "rseq", check_rseq, false },
	{ "CPU clock", check_clock, false },
	{ "ptrace", check_ptrace, false },
	{ "perf events", check_perf, false },
	{ "PMU", check_pmu, false },
	{ "BTF", check_btf, false },
	{ "BPF", check_bpf, false },
	{ "uprobe engine", check_uprobes, false },
	{ "multi links", check_links, false },
	{ "system calls", check_system_calls, false },
	{ "tracefs", check_tracefs, false },
	{ "kernel functions", check_kernel_functions, false },
	{ "Python scripts", check_python, false },
	{ "Lua scripts", check_lua, false },
	{ "tui", check_tui, false },
};

static bool run_check(const void *check)
{
	return ((const struct check *)check)->run();
}

int run_doctor(const struct options *options)
{
	int status = 0;

	(void)options;
	signal(SIGCHLD, SIG_DFL);
	for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
		char *text;
		bool works = overhear(run_check, check, &text);

		printf("%-18s %-4s %.*s\n", check->name, works ? "yes" : "no",
		       (int)strcspn(text, "\n"), text);
		status |= check->is_essential && !works;
		free(text);
	}
	return status;
}
