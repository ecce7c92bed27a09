/* Spends CPU time in burn(), which each case that it is given reaches in another way. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define SPELL_NS 20000000

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Runs the statement after it for a spell of CPU time. */
#define FOR_A_SPELL                                                 \
	for (long end_ns = cpu_ns() + SPELL_NS; cpu_ns() < end_ns;) \
		for (volatile int turn = 0; turn < 2000; turn++)

KEPT void burn(void)
{
	FOR_A_SPELL NO_TAIL_CALL();
}

#define CALLER(name, ...)       \
	KEPT void name(void)    \
	{                       \
		__VA_ARGS__;    \
		NO_TAIL_CALL(); \
	}

#ifdef LIBRARY
CALLER(LIBRARY, burn())
#else

CALLER(plain, burn())
CALLER(thrice, burn(), burn(), burn())

KEPT void descend(int depth)
{
	volatile char room[1000];

	room[0] = 0;
	depth ? descend(depth - 1) : burn();
	room[1] = room[0];
}

CALLER(deep, descend(300))

/* Most of its pages are never touched. */
KEPT void sparse(void)
{
	volatile char room[200000];

	room[0] = 0;
	burn();
	room[1] = room[0];
}

KEPT void realign(int size)
{
	_Alignas(64) volatile char aligned[64];
	volatile char varying[size];

	aligned[0] = varying[0] = 0;
	burn();
	aligned[1] = aligned[0] + varying[0];
}

CALLER(aligned, realign(100))

KEPT void *in_thread(void *work)
{
	((void (*)(void))work)();
	return NULL;
}

static void run_thread(void (*work)(void))
{
	pthread_t thread;

	pthread_create(&thread, NULL, in_thread, work);
	pthread_join(thread, NULL);
}

CALLER(thread, run_thread(plain))
CALLER(deep_thread, run_thread(deep))
CALLER(forked, fork() ? (void)wait(NULL) : (burn(), _exit(0)))
CALLER(replace, execl("/proc/self/exe", "spinner", "plain", NULL))
CALLER(exec_from_thread, run_thread(replace))

KEPT void handler(int number)
{
	(void)number;
	burn();
	NO_TAIL_CALL();
}

static void set_handler(int flags)
{
	sigaltstack(&(stack_t){ .ss_sp = malloc(100000), .ss_size = 100000 }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

CALLER(signalled, set_handler(0), raise(SIGUSR1))
CALLER(alternate, set_handler(SA_ONSTACK), raise(SIGUSR1))
CALLER(in_coroutine, burn())

KEPT void coroutine(void)
{
	static ucontext_t outer, inner;

	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = malloc(50000), .ss_size = 50000 };
	inner.uc_link = &outer;
	makecontext(&inner, in_coroutine, 0);
	swapcontext(&outer, &inner);
}

#ifndef STATIC
static void run_library(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_NOW);

	((void (*)(void))dlsym(library, name))();
	dlclose(library);
}

/* The second is mapped where the first was. */
CALLER(libraries, run_library("./first.so", "first"), run_library("./second.so", "second"))
#endif

CALLER(vdso, struct timespec now; FOR_A_SPELL clock_gettime(CLOCK_MONOTONIC, &now))

KEPT size_t no_length(const char *text)
{
	return !text;
}

/*
 * Nearly all of its time goes to PLT entries, prologues and epilogues. Some CPUs take an interrupt
 * at a lone jump only after a mispredicted call; without PIE, the pointer is to the PLT entry.
 */
KEPT int brief(const char *text)
{
	static size_t (*const volatile measures[])(const char *) = { strlen, no_length };
	static unsigned seed;

	seed = seed * 1103515245 + 12345;
	return (int)(measures[seed >> 31](text) + strlen(text + 1));
}

CALLER(calls, FOR_A_SPELL brief("xy"))

KEPT void kernel(void)
{
	static char bytes[4096];
	int zeroes = open("/dev/zero", O_RDONLY);

	FOR_A_SPELL turn += read(zeroes, bytes, sizeof(bytes)) > 0 ? 20 : 0;
}

CALLER(await_line, puts("ready"), fflush(stdout), getchar())
CALLER(after_line, await_line(), burn())
CALLER(old_thread, run_thread(after_line))

int main(int argc, char **argv)
{
#define CASE(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		CASE(plain),
		CASE(await_line),
		CASE(thrice),
		CASE(deep),
		CASE(sparse),
		CASE(aligned),
		CASE(thread),
		CASE(forked),
		CASE(deep_thread),
		CASE(signalled),
		CASE(alternate),
		CASE(vdso),
		CASE(coroutine),
		CASE(calls),
		CASE(old_thread),
		CASE(kernel),
		CASE(exec_from_thread),
#ifndef STATIC
		CASE(libraries),
#endif
	};

	for (int word = 1; word < argc; word++)
		for (size_t at = 0; at < sizeof(cases) / sizeof(cases[0]); at++)
			if (!strcmp(argv[word], cases[at].name))
				cases[at].run();
	return 0;
}
#endif
