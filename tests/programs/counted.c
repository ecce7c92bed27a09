/* Functions whose page faults, memory and time off the CPU are known. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define PAGE 4096L
#define PAGES 1000

/* A software counter's page is brought up to date when its thread gets the CPU again. */
TRACED void pause_briefly(void)
{
	usleep(1000);
}

TRACED void fill(int pages)
{
	volatile char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, pages * PAGE, MADV_NOHUGEPAGE);
	for (int page = 0; page < pages; page++)
		memory[page * PAGE] = 1;
	pause_briefly();
}

static volatile int returns;

TRACED void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		fill(PAGES);
	returns++;
}

TRACED void *work(void *unused)
{
	fill(PAGES);
	return unused;
}

TRACED void idle(void)
{
	returns++;
}

int main(void)
{
	pthread_t thread;

	descend(3);
	idle();
	for (int round = 0; round < 2; round++) {
		pthread_create(&thread, NULL, work, NULL);
		pthread_join(thread, NULL);
	}
	if (!fork()) {
		fill(PAGES);
		_exit(0);
	}
	wait(NULL);
	SAY("the next descriptor is %d\n", open("/", O_RDONLY));
	return 0;
}
