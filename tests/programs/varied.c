/* Does a little of what its argument names: see main(). */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum color {
	RED,
	GREEN = 5,
	BLUE
};

struct point {
	long x, y;
};

static volatile unsigned sink;
static jmp_buf landing;

void leaf(void)
{
	sink++;
}

void spin(unsigned turns)
{
	while (turns--)
		sink++;
}

unsigned fib(unsigned n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

void nap(void)
{
	usleep(300);
	leaf();
}

void inner(void)
{
	spin(2000);
	leaf();
}

void outer(void)
{
	inner();
	sink += fib(4);
	nap();
	inner();
}

long scalars(char letter, const char *text, long number, enum color color)
{
	return letter + number + color + !text;
}

double floats(float a, double b)
{
	return a + b;
}

const char *pointers(struct point point, void (*function)(void), short small)
{
	function();
	return point.x + small ? "some" : "none";
}

void values(void)
{
	scalars('x', "two\nlines", 100000000, GREEN);
	scalars('y', "", -5, BLUE);
	floats(1.5f, -2.25);
	pointers((struct point){ 1, 2 }, leaf, -2);
	close(open("/dev/null", O_WRONLY | O_CLOEXEC));
	munmap(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, -1, 0), 4096);
}

void *worker(void *unused)
{
	outer();
	return unused;
}

void threads(void)
{
	pthread_t first, second;

	pthread_create(&first, NULL, worker, NULL);
	pthread_create(&second, NULL, worker, NULL);
	inner();
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

/* Returns in both processes, unless the child is to run @program. */
void split(const char *program)
{
	if (fork())
		wait(NULL);
	else if (program)
		execl(program, program, "calls", NULL);
	inner();
}

void jump(void)
{
	longjmp(landing, 1);
}

void plug_in(const char *library)
{
	void (*function)(void) = (void (*)(void))dlsym(dlopen(library, RTLD_NOW), "plugged");

	function();
}

void move_to(int cpu)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

#ifdef LIBRARY
void plugged(void)
{
	sink++;
}
#endif

int main(int argc, char **argv)
{
	const char *what = argv[argc > 1];

	outer();
	if (!strcmp(what, "values"))
		values();
	else if (!strcmp(what, "threads"))
		threads();
	else if (!strcmp(what, "fork") || !strcmp(what, "exec"))
		split(*what == 'e' ? argv[0] : NULL);
	else if (!strcmp(what, "jump") && !setjmp(landing))
		jump();
	else if (!strcmp(what, "dlopen"))
		plug_in(argv[2]);
	else if (!strcmp(what, "move"))
		move_to(1);
	else if (!strcmp(what, "exit"))
		exit(3);
	leaf();
	return 0;
}
