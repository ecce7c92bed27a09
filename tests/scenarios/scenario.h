/* What the programs that the tests trace have in common. Include it first. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* A function that the optimiser must call exactly as often as the source does. */
#ifdef __clang__
#define OPAQUE __attribute__((noinline, weak))
#else
#define OPAQUE __attribute__((noipa))
#endif

#ifdef __cplusplus
#define TRACED extern "C" OPAQUE
#else
#define TRACED OPAQUE
#endif

/* The same for one that a library keeps to itself. */
#define TRACED_LOCAL TRACED __attribute__((visibility("hidden")))

/* A helper that leaves no call in any mode. */
#define UNSEEN static inline __attribute__((always_inline, no_instrument_function))

/* Ends the program, for the runner to count as skipped, when the machine refuses something. */
UNSEEN void skip_unless(int allowed, const char *what)
{
	if (allowed)
		return;
	fprintf(stderr, "%s is not available here\n", what);
	_exit(77);
}

/* Fails the program, so that two runs cannot agree by going wrong in the same way. */
#define REQUIRE(condition)                                                      \
	do {                                                                    \
		if (!(condition)) {                                             \
			fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
			_exit(99);                                              \
		}                                                               \
	} while (0)

/* Prints at once, so that a fork does not repeat it and a crash does not lose it. */
#define SAY(...) (printf(__VA_ARGS__), fflush(stdout))

/* The profiling timer of a -pg build would outlive exec, and its handler would not. */
UNSEEN void stop_profiling(void)
{
	static const struct itimerval never = { { 0, 0 }, { 0, 0 } };

	setitimer(ITIMER_PROF, &never, NULL);
}

/* Waits for a child, which must have succeeded. */
UNSEEN void await_child(pid_t child)
{
	int status = -1;

	REQUIRE(child > 0 && waitpid(child, &status, __WALL) == child);
	REQUIRE(status == 0);
}

/* Sets the size of the stacks of the threads to come. */
UNSEEN void set_thread_stacks(size_t bytes)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, bytes);
	REQUIRE(pthread_setattr_default_np(&attributes) == 0);
}

/* Starts @count threads and waits for them. */
UNSEEN void run_threads(int count, void *(*start)(void *))
{
	pthread_t threads[count];

	for (int i = 0; i < count; i++)
		REQUIRE(pthread_create(&threads[i], NULL, start, NULL) == 0);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

#ifndef LIBRARY
TRACED unsigned mix(unsigned x)
{
	return x * 1000003 + 7;
}

/* Calls mix() @count times. */
TRACED unsigned churn(unsigned count)
{
	unsigned sum = count;

	while (count--)
		sum = mix(sum);
	return sum;
}
#endif
