/* Goes as far as its arguments say in one direction: see main(). */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#define STACK_BYTES_PER_LEVEL 64

static pthread_barrier_t all_started;
static sem_t has_started;
static long amount, calls_each;

TRACED unsigned descend(long depth)
{
	return depth > 1 ? descend(depth - 1) * 3 ^ depth : mix(1);
}

TRACED void *diver(void *unused)
{
	SAY("sum %u\n", descend(amount));
	return unused;
}

/* All are alive and busy at once. */
TRACED void *worker(void *unused)
{
	pthread_barrier_wait(&all_started);
	churn(calls_each);
	pthread_barrier_wait(&all_started);
	return unused;
}

TRACED void *stayer(void *unused)
{
	churn(calls_each);
	sem_post(&has_started);
	pthread_barrier_wait(&all_started);
	return unused;
}

/* Each thread starts when the one before has made its calls, and stays. */
TRACED void gather(void)
{
	pthread_t *threads = calloc(amount, sizeof(*threads));

	pthread_barrier_init(&all_started, NULL, amount + 1);
	for (long at = 0; at < amount; at++) {
		REQUIRE(pthread_create(&threads[at], NULL, stayer, NULL) == 0);
		sem_wait(&has_started);
	}
	for (int left = 100000; left; left--)
		descend(1);
	pthread_barrier_wait(&all_started);
	for (long at = 0; at < amount; at++)
		pthread_join(threads[at], NULL);
}

TRACED void *passer(void *unused)
{
	churn(calls_each);
	return unused;
}

/* Loads a new copy of the library @path, and runs its plugin(). */
TRACED void *load_copy(const char *path)
{
	static long copies;
	int from = open(path, O_RDONLY), to;
	void *library;
	char name[32];

	sprintf(name, "./copy%ld.so", copies++);
	to = open(name, O_WRONLY | O_CREAT | O_EXCL, 0600);
	while (sendfile(to, from, NULL, 1 << 30) > 0)
		continue;
	close(from);
	close(to);
	library = dlopen(name, RTLD_NOW);
	REQUIRE(library);
	unlink(name);
	((void (*)(void))dlsym(library, "plugin"))();
	return library;
}

/* At the end, the first makes way for one more. */
TRACED void load_copies(const char *path)
{
	void *first = load_copy(path);

	for (long left = amount - 2; left; left--)
		load_copy(path);
	dlclose(first);
	load_copy(path);
}

TRACED void child(void)
{
	churn(calls_each);
	_exit(0);
}

/* The file always holds how many calls of mix() have returned. */
TRACED void count_in(const char *path)
{
	int fd = open(path, O_RDWR);
	volatile long *count = mmap(NULL, sizeof(*count), PROT_WRITE, MAP_SHARED, fd, 0);

	REQUIRE(count != MAP_FAILED);
	for (unsigned sum = 0; *count < amount; ++*count)
		sum = mix(sum);
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 2);
	amount = atol(argv[2]);
	calls_each = argc > 3 ? atol(argv[3]) : 0;
	if (!strcmp(argv[1], "depth")) {
		set_thread_stacks(amount * STACK_BYTES_PER_LEVEL + (1 << 20));
		run_threads(1, diver);
	} else if (!strcmp(argv[1], "threads")) {
		pthread_barrier_init(&all_started, NULL, amount);
		set_thread_stacks(64 << 10);
		run_threads(amount, worker);
	} else if (!strcmp(argv[1], "crowd")) {
		set_thread_stacks(64 << 10);
		gather();
	} else if (!strcmp(argv[1], "passers")) {
		for (long left = amount; left; left--)
			run_threads(1, passer);
	} else if (!strcmp(argv[1], "modules")) {
		load_copies(argv[3]);
	} else if (!strcmp(argv[1], "forks")) {
		for (long left = amount; left; left--)
			if (!fork())
				child();
		while (wait(NULL) > 0)
			;
	} else if (!strcmp(argv[1], "count")) {
		count_in(argv[3]);
	} else {
		churn(amount);
	}
	SAY("done\n");
	return 0;
}
