/* Lists a folder's threads, and leads them through time beside the kernel's records. */
#include "user/timeline/uftrace/import.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/base/sorted.h"
#include "user/base/units.h"
#include "user/timeline/uftrace/thread.h"

struct import {
	struct importer importer;
	struct info info;
	perf_files perf;
	ARRAY(struct thread) threads; /* by tid */
};

static struct thread *find_thread(const struct import *import, uint32_t tid)
{
	size_t at = array_count_below(&import->threads, about.tid, tid);

	if (at == import->threads.count || import->threads.items[at].about.tid != tid)
		return NULL;
	return &import->threads.items[at];
}

static void add_thread(struct import *import, const struct listed_thread *listed)
{
	struct importer *importer = &import->importer;
	struct space *first = sessions_space(&importer->sessions, listed->pid, 0);
	struct thread thread = {
		.importer = importer,
		.input.folder = &importer->folder,
		.about = { .name = "",
			   .start_ns = listed->start_ns,
			   .pid = listed->pid,
			   .tid = listed->tid,
			   .parent_pid = first ? first->parent_pid : 0,
			   .state = TASK_ENDED },
		.space = sessions_space(&importer->sessions, listed->pid, listed->start_ns),
		.forked = first && !first->session && listed->tid == listed->pid,
	};

	snprintf(thread.input.name, sizeof(thread.input.name), "%u.dat", listed->tid);
	/* A child that made no call has no file. */
	thread.input.ended =
		thread.forked && faccessat(importer->folder.fd, thread.input.name, F_OK, 0);
	thread.number = trace_writer_add_task(importer->folder.writer, &thread.about);
	array_push(&import->threads, thread);
}

static void consider_file(struct import *import, const char *name)
{
	struct folder *folder = &import->importer.folder;
	char *end;
	uint32_t tid = strtoul(name, &end, 10);

	if (!fnmatch("perf-cpu*.dat", name, 0))
		perf_add_file(&import->perf, folder, name);
	else if (!fnmatch("kernel-cpu*.dat", name, 0))
		folder_lacks(folder, "the kernel functions in uftrace's folder are not read");
	else if (!strcmp(name, "extern.dat"))
		folder_lacks(folder, "the messages in uftrace's extern.dat are not read");
	else if (end != name && !strcmp(end, ".dat") && !find_thread(import, tid))
		folder_damaged(folder, name, "belongs to no thread in task.txt");
}

static void list_files(struct import *import)
{
	struct dirent **entries;
	int count = scandirat(import->importer.folder.fd, ".", &entries, NULL, versionsort);

	if (count < 0) {
		folder_damaged(&import->importer.folder, "its list of files", "cannot be read");
		return;
	}
	for (int i = 0; i < count; i++) {
		consider_file(import, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

/* uftrace records every switch of the scheduler, and leaves its -t for the reader to apply. */
static void read_default_options(struct importer *importer)
{
	FILE *file = folder_open_text(&importer->folder, "default.opts");
	char word[32];

	if (!file)
		return;
	while (fscanf(file, "%31s", word) == 1)
		if (!strcmp(word, "-t") && fscanf(file, "%31s", word) == 1)
			parse_duration(word, 1, &importer->shortest_ns);
	fclose(file);
}

static void end_pause(struct thread *thread, uint64_t time_ns)
{
	const struct sighting *pause = &thread->pause;
	enum happening what =
		pause->kind == SIGHTING_PREEMPT ? HAPPENING_PREEMPTION : HAPPENING_SLEEP;

	/* If the thread ran in between, records of the scheduler are missing. */
	if (pause->time_ns && thread->last_ns <= pause->time_ns && time_ns >= pause->time_ns &&
	    time_ns - pause->time_ns >= thread->importer->shortest_ns) {
		thread_emit(thread, pause->time_ns, EVENT_ENTRY,
			    marks_happening(&thread->importer->marks, what), false);
		thread_emit(thread, time_ns, EVENT_EXIT, 0, false);
	}
	thread->pause.time_ns = 0;
}

static void mark(struct thread *thread, uint64_t time_ns, enum happening what)
{
	thread_emit(thread, time_ns, EVENT_MARK, marks_happening(&thread->importer->marks, what),
		    false);
}

static void be_born(struct import *import, struct thread *thread, const struct sighting *birth)
{
	struct thread *parent = find_thread(import, birth->parent_tid);

	if (parent && parent != thread) {
		thread_advance(parent, birth->time_ns);
		memcpy(thread->name, parent->name, sizeof(thread->name));
		if (thread->forked)
			thread_copy_stack(parent, &thread->inheritance);
	}
	if (birth->parent_pid != thread->about.pid)
		thread->about.parent_pid = birth->parent_pid;
	thread->about.start_ns = MIN(thread->about.start_ns, birth->time_ns);
	mark(thread, birth->time_ns, HAPPENING_TASK_NEW);
}

static void take_name(struct thread *thread, const struct sighting *sighting)
{
	struct importer *importer = thread->importer;

	if (sighting->kind == SIGHTING_EXEC)
		thread_unwind(thread, sighting->time_ns);
	memcpy(thread->name, sighting->name, sizeof(thread->name));
	thread->about.start_ns = MIN(thread->about.start_ns, sighting->time_ns);
	thread_emit(thread, sighting->time_ns, EVENT_MARK,
		    marks_rename(&importer->marks, thread->name, &importer->values), true);
}

static void follow(struct import *import, const struct sighting *sighting)
{
	struct thread *thread = find_thread(import, sighting->tid);

	if (!thread || sighting->time_ns > INT64_MAX)
		return;
	thread_advance(thread, sighting->time_ns);
	switch (sighting->kind) {
	case SIGHTING_SLEEP:
	case SIGHTING_PREEMPT:
		thread->pause = *sighting;
		break;
	case SIGHTING_RUN:
		end_pause(thread, sighting->time_ns);
		break;
	case SIGHTING_BIRTH:
		be_born(import, thread, sighting);
		break;
	case SIGHTING_EXEC:
	case SIGHTING_RENAME:
		take_name(thread, sighting);
		break;
	case SIGHTING_DEATH:
		mark(thread, sighting->time_ns, HAPPENING_TASK_EXIT);
		if (thread->input.ended && !thread->input.left)
			thread_finish(thread);
		break;
	}
}

static void finish_thread(struct thread *thread)
{
	thread_finish(thread);
	if (!*thread->name)
		snprintf(thread->name, COMM_BYTES, "%s", basename(space_program(thread->space)));
	thread->about.name = thread->name;
	thread->about.end_ns = MAX(thread->last_ns, thread->about.start_ns);
	trace_writer_update_task(thread->importer->folder.writer, thread->number, &thread->about);
}

static int by_start(const void *left, const void *right)
{
	const struct thread *a = *(struct thread *const *)left, *b = *(struct thread *const *)right;

	return ORDER(a->about.start_ns, b->about.start_ns);
}

/* Parents go first, so that their calls of fork are known to their children. */
static void finish_threads(struct import *import)
{
	ARRAY(struct thread *) order = { 0 };

	array_for_each(thread, &import->threads)
		array_push(&order, thread);
	array_sort(&order, by_start);
	array_for_each(thread, &order)
		finish_thread(*thread);
	array_free(&order);
}

static void read_folder(struct import *import)
{
	struct importer *importer = &import->importer;
	struct sighting sighting;

	importer->modules.folder = &importer->folder;
	importer->sessions.modules = importer->marks.modules = &importer->modules;
	importer->layouts.sessions = &importer->sessions;
	info_read(&import->info, &importer->folder);
	info_describe(&import->info, importer->folder.writer);
	if (import->info.estimated_returns)
		folder_lacks(&importer->folder,
			     "uftrace estimated the returns, so times and nesting are guesses");
	importer->sessions.relative_symbols = import->info.relative_symbols;
	sessions_read(&importer->sessions);
	specs_read(&importer->layouts.specs, &import->info);
	marks_read(&importer->marks);
	read_default_options(importer);
	array_for_each(listed, &importer->sessions.threads)
		add_thread(import, listed);
	list_files(import);
	while (perf_next(&import->perf, &sighting))
		follow(import, &sighting);
	finish_threads(import);
}

static void free_import(struct import *import)
{
	struct importer *importer = &import->importer;

	array_for_each(call, &importer->fork_calls)
		array_free(&call->stack);
	array_free(&importer->fork_calls);
	array_free(&import->threads);
	marks_free(&importer->marks);
	layouts_free(&importer->layouts);
	sessions_free(&importer->sessions);
	modules_free(&importer->modules);
	info_free(&import->info);
	free(import);
}

bool uftrace_import(int folder_fd, const char *path, int trace_fd)
{
	const struct trace_writer_options exact = { .time_unit_ns = 1 };
	struct folder folder = { .fd = folder_fd };
	int error = info_check(&folder);
	struct import *import;

	if (error) {
		say(error == -EMEDIUMTYPE ? "%s is a folder, but not one of uftrace's: it has no "
					    "whole file 'info'" :
					    "%s is uftrace's, but not in version 4 from a 64-bit "
					    "little-endian machine",
		    path);
		return false;
	}
	folder.writer = trace_writer_create(trace_fd, &exact);
	if (folder.writer) {
		trace_writer_hurry(folder.writer, true);
		import = must_calloc(1, sizeof(*import));
		import->importer.folder = folder;
		read_folder(import);
		folder_finish(&import->importer.folder);
		free_import(import);
	}
	error = folder.writer ? -trace_writer_finish(folder.writer) : errno;
	if (error)
		say("cannot write the trace of %s: %s", path, strerror(error));
	return !error;
}
