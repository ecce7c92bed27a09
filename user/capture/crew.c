/* Threads that share out the items of one job after another. */
#include "user/capture/crew.h"

#include <pthread.h>
#include <sys/param.h>

#include "user/base/memory.h"
#include "user/base/parallel.h"

/* One thread keeps up with several of the target's, and each has buffers of its own. */
#define CREW_LIMIT 16

struct crew {
	pthread_mutex_t lock;
	pthread_cond_t wanted;
	pthread_cond_t idle;
	size_t size;
	size_t started;
	size_t last_member;
	size_t vacancies; /* in the job at hand */
	size_t working;

	crew_job_fn *job;
	void *context;
	size_t items;
	size_t next_item;
};

struct crew *crew_create(void)
{
	struct crew *crew = must_calloc(1, sizeof(*crew));

	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->wanted, NULL);
	pthread_cond_init(&crew->idle, NULL);
	crew->size = MIN(usable_cpus(), CREW_LIMIT);
	return crew;
}

void crew_limit(struct crew *crew, size_t size)
{
	if (size && size < crew->size)
		crew->size = size;
}

size_t crew_size(const struct crew *crew)
{
	return crew->size;
}

static void work(struct crew *crew, size_t member)
{
	size_t item;

	while ((item = __atomic_fetch_add(&crew->next_item, 1, __ATOMIC_RELAXED)) < crew->items)
		crew->job(crew->context, member, item);
}

static void *serve(void *argument)
{
	struct crew *crew = argument;
	size_t member;

	pthread_mutex_lock(&crew->lock);
	member = ++crew->last_member;
	for (;;) {
		while (!crew->vacancies)
			pthread_cond_wait(&crew->wanted, &crew->lock);
		crew->vacancies--;
		crew->working++;
		pthread_mutex_unlock(&crew->lock);
		work(crew, member);
		pthread_mutex_lock(&crew->lock);
		if (!--crew->working)
			pthread_cond_signal(&crew->idle);
	}
	return NULL;
}

void crew_run(struct crew *crew, size_t members, size_t items, crew_job_fn *job, void *context)
{
	pthread_t thread;

	while (crew->started + 1 < members && crew->started + 1 < crew->size &&
	       pthread_create(&thread, NULL, serve, crew) == 0)
		crew->started++;

	pthread_mutex_lock(&crew->lock);
	crew->job = job;
	crew->context = context;
	crew->items = items;
	crew->next_item = 0;
	for (; crew->vacancies + 1 < members && crew->vacancies < crew->started; crew->vacancies++)
		pthread_cond_signal(&crew->wanted);
	pthread_mutex_unlock(&crew->lock);

	work(crew, 0);

	/* One that the scheduler has not run by now is not waited for. */
	pthread_mutex_lock(&crew->lock);
	crew->vacancies = 0;
	while (crew->working)
		pthread_cond_wait(&crew->idle, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
}
