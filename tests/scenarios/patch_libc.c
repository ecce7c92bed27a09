// All of libc is patched, through threads, signals, longjmp, fork, exec and dlopen.
// The shell that system() runs has a main too.
// flags: -fno-builtin
// modes: pg plain -uprobe
// record: -P . -P .@libc.so
// calls: main=3 worker=3 on_signal=1 qsort_r=3 mix=300
#include "scenario.h"

#include <dlfcn.h>
#include <setjmp.h>

static sigjmp_buf landing;

TRACED int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

TRACED void *worker(void *unused)
{
	int numbers[] = { 3, 1, 2 };
	char *text;

	qsort(numbers, 3, sizeof(*numbers), compare);
	REQUIRE(asprintf(&text, "%d %.3f %u", numbers[0], 1 / 3.0, churn(100)) > 0);
	SAY("%s\n", text);
	free(text);
	return unused;
}

TRACED void on_signal(int number)
{
	siglongjmp(landing, number);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		return worker(NULL) != NULL;
	run_threads(2, worker);
	signal(SIGUSR1, on_signal);
	if (sigsetjmp(landing, 1) == 0)
		raise(SIGUSR1);
	REQUIRE(dlsym(dlopen("libm.so.6", RTLD_NOW), "cos") && dlsym(RTLD_NEXT, "puts"));
	REQUIRE(system("echo from a shell") == 0);

	pid_t child = fork();

	if (child == 0)
		execl(argv[0], argv[0], "again", (char *)NULL);
	await_child(child);
	return 0;
}
