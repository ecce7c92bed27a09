/* Starts, cancels and joins the thread. */
#include "user/tui/job.h"

#include <signal.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/message.h"

#define FIRST_STAGE_EVENTS 4e6
#define STAGE_GROWTH 8

static bool on_tick(void *context, double fraction_done)
{
	struct job *job = context;

	job->fraction_done = MIN(fraction_done, 1);
	return !job->cancelled;
}

void job_create(struct job *job, struct session *session)
{
	const struct trace_catalog *catalog = session->catalog;

	*job = (struct job){ session, .start_ns = MAX(session->start_ns, catalog->first_ns),
			     .range_start_ns = session->start_ns, .range_end_ns = session->end_ns };
	for (uint32_t task = 0; task < catalog->task_count; task++)
		job->end_ns = MAX(job->end_ns, catalog->extents[task].last_ns);
	job->end_ns = MAX(MIN(job->end_ns, session->end_ns), job->start_ns);
	output_open_memory(&job->output, on_tick, job);
	if (session->filter)
		filter_report_unmatched(session->options->filter, session->filter);
}

void job_destroy(struct job *job)
{
	job_cancel(job);
	output_close(&job->output);
	job->session->start_ns = job->range_start_ns;
	job->session->end_ns = job->range_end_ns;
	session_close(job->session);
}

static void *run(void *context)
{
	struct job *job = context;

	job->work(job->context);
	return NULL;
}

static void start(struct job *job, void (*work)(void *context), void *context, uint64_t end_ns)
{
	sigset_t all, old;
	int error;

	job_cancel(job);
	job->session->start_ns = job->range_start_ns;
	job->session->end_ns = job->session->rehearsed ?
				       MIN(end_ns, filter_finish_ns(job->session->filter)) :
				       end_ns;
	job->session->lost_events = job->session->unseen_returns = 0;
	output_rewind(&job->output);
	job->work = work;
	job->context = context;
	job->fraction_done = 0;
	job->cancelled = false;
	/* Signals are for the thread that has the screen. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	error = pthread_create(&job->thread, NULL, run, job);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (error)
		die("cannot start a thread: %s", strerror(error));
	job->running = true;
}

void job_start(struct job *job, void (*work)(void *context), void *context)
{
	start(job, work, context, job->range_end_ns);
}

static double first_stage(const struct session *session)
{
	const double events = (double)session_event_count(session);
	double stage = 1;

	/* A rehearsal is held once, and must see everything. */
	while (events * stage > FIRST_STAGE_EVENTS && !filter_needs_rehearsal(session->filter))
		stage /= STAGE_GROWTH;
	return stage;
}

bool job_start_stage(struct job *job, void (*work)(void *context), void *context)
{
	if (job->stage >= 1)
		return false;
	job->stage = job->stage > 0 ? job->stage * STAGE_GROWTH : first_stage(job->session);
	start(job, work, context,
	      job->stage >= 1 ? job->range_end_ns :
				job->start_ns + (uint64_t)((double)(job->end_ns - job->start_ns) *
							   job->stage));
	return true;
}

void job_cancel(struct job *job)
{
	job->cancelled = true;
	if (job->running)
		pthread_join(job->thread, NULL);
	job->running = false;
}

bool job_has_ended(struct job *job, uint64_t wait_ns)
{
	const struct timespec until = timespec_of(clock_ns(CLOCK_REALTIME) + wait_ns);
	sentence_list gaps;

	if (!job->running || pthread_timedjoin_np(job->thread, NULL, &until))
		return false;
	job->running = false;
	if (job->stage > 0 && job->stage < 1)
		return true;
	gaps = session_gaps(job->session);
	array_for_each(gap, &gaps)
		say("%s", *gap);
	sentences_free(&gaps);
	return true;
}
