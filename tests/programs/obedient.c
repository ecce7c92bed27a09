/* Does what each line of its input says, and then prints "did" and the line. For attaching to. */
#include "plugin.h"

#ifndef LIBRARY
#include <linux/futex.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

extern const unsigned char __executable_start[], etext[];

static sem_t wanted, done;
static unsigned amount;
static unsigned (*step)(unsigned);

TRACED unsigned ping(unsigned x)
{
	return x * 31 + 1;
}

TRACED void *later_thread(void *unused)
{
	churn(amount);
	return unused;
}

TRACED void old_thread_work(void)
{
	churn(amount);
	sem_post(&done);
}

UNSEEN void *old_thread(void *unused)
{
	while (sem_wait(&wanted) == 0)
		old_thread_work();
	return unused;
}

/* It changes while any probe is in this process's code. */
UNSEEN unsigned code_sum(void)
{
	unsigned sum = 0;

	for (const volatile unsigned char *at = __executable_start; at < etext; at++)
		sum = sum * 31 + *at;
	return sum;
}

/* The child takes the next lines. */
UNSEEN void hand_over_to_child(void)
{
	pid_t child = fork();

	if (child)
		waitpid(child, NULL, 0);
	else
		SAY("child %d\n", getpid());
}

static int serve(char **arguments);

/* As PostgreSQL's workers do, the child lives on in the handler. */
static void hand_over_in_handler(int number)
{
	const pid_t parent = getpid();
	sigset_t none;

	hand_over_to_child();
	if (getpid() == parent)
		return;
	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	SAY("did handler %d\n", number);
	exit(serve(NULL));
}

UNSEEN void interrupt_a_wait(void)
{
	sigset_t one, before;

	signal(SIGALRM, hand_over_in_handler);
	sigemptyset(&one);
	sigaddset(&one, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &one, &before);
	raise(SIGALRM);
	sigsuspend(&before);
}

/* Each waits for good: on a mutex, as malloc might, or else as std::atomic does. */
UNSEEN void leave_waiting_children(bool on_mutex)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	static int zero;

	for (unsigned count = 0; count < amount; count++) {
		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		for (;;) {
			if (on_mutex)
				pthread_mutex_lock(&mutex);
			else
				syscall(SYS_futex, &zero, FUTEX_WAIT_PRIVATE, 0, NULL);
		}
	}
}

TRACED void obey(const char *verb, const char *object, char **arguments)
{
	amount = (unsigned)atoi(object);
	if (!strcmp(verb, "mix")) {
		churn(amount);
	} else if (!strcmp(verb, "ping")) {
		ping(step ? step(0) : 0);
	} else if (!strcmp(verb, "thread")) {
		run_threads(1, later_thread);
	} else if (!strcmp(verb, "old")) {
		sem_post(&wanted);
		sem_wait(&done);
	} else if (!strcmp(verb, "open")) {
		step = (unsigned (*)(unsigned))dlsym(dlopen(object, RTLD_NOW), "lib_step");
	} else if (!strcmp(verb, "sum")) {
		SAY("sum %u\n", code_sum());
	} else if (!strcmp(verb, "fork")) {
		hand_over_to_child();
	} else if (!strcmp(verb, "handler")) {
		interrupt_a_wait();
	} else if (!strcmp(verb, "mutex") || !strcmp(verb, "futex")) {
		leave_waiting_children(*verb == 'm');
	} else if (!strcmp(verb, "exec")) {
		execv(arguments[0], arguments);
	} else if (!strcmp(verb, "exit")) {
		exit((int)amount);
	}
}

/* It waits as servers do: epoll_wait fails if anything stops or signals the process. */
static int serve(char **arguments)
{
	struct epoll_event input = { .events = EPOLLIN };
	int waiter = epoll_create1(EPOLL_CLOEXEC);
	char line[256], verb[16], object[200];

	epoll_ctl(waiter, EPOLL_CTL_ADD, STDIN_FILENO, &input);
	SAY("pid %d\n", getpid());
	for (;;) {
		if (epoll_wait(waiter, &input, 1, -1) < 0)
			SAY("interrupted\n");
		if (!fgets(line, sizeof(line), stdin) ||
		    sscanf(line, "%15s %199s", verb, object) < 2)
			return 0;
		obey(verb, object, arguments);
		SAY("did %s", line);
	}
}

int main(int argc, char **argv)
{
	pthread_t thread;

	(void)argc;
	pthread_create(&thread, NULL, old_thread, NULL);
	return serve(argv);
}
#endif
