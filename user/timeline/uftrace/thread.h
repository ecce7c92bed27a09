/* A thread of the folder on its way into the trace: its file TID.dat, and its open calls. */
#pragma once

#include "user/timeline/uftrace/layout.h"
#include "user/timeline/uftrace/marks.h"
#include "user/timeline/uftrace/perf.h"

#define IMPORT_BATCH 2048
#define ADDRESS_CACHE_BITS 13

struct open_call {
	uint32_t function;
	uint32_t depth; /* uftrace's, which skips levels where tracing was off */
};

typedef ARRAY(struct open_call) open_calls;

struct cached_address {
	uint64_t address;
	const struct space *space;
	uint64_t from_ns;
	uint64_t until_ns;
	struct code_symbol *symbol;
	uint32_t function;
	bool forks;
};

/* A stack that called fork, for a child whose birth the kernel's records do not tell. */
struct fork_call {
	uint32_t pid;
	uint64_t time_ns;
	open_calls stack;
};

/* What the threads share. */
struct importer {
	struct folder folder;
	struct modules modules;
	struct sessions sessions;
	struct layouts layouts;
	struct marks marks;
	ARRAY(struct fork_call) fork_calls;
	uint64_t shortest_ns; /* of a pause that is kept: the recording's -t */

	struct trace_stream *batch_stream;
	size_t batch_count;
	struct event batch[IMPORT_BATCH];
	struct values values;
	struct cached_address cache[1 << ADDRESS_CACHE_BITS];
};

struct thread {
	struct importer *importer;
	struct input input;
	struct trace_task about;
	char name[COMM_BYTES + 1];
	uint32_t number;
	struct trace_stream *stream;
	struct space *space;
	uint64_t exec_ns; /* when that space ends */
	uint64_t last_ns;
	open_calls stack;
	open_calls inheritance; /* its parent's stack at its birth */
	bool forked;
	bool started; /* its first record has been read */
	struct sighting pause; /* the scheduler took it off its CPU; time 0 if not */
};

/* Turns its records before @until_ns into events. */
void thread_advance(struct thread *thread, uint64_t until_ns);

/* Adds an event, and the importer's values if @with_values. Time never runs backwards. */
void thread_emit(struct thread *thread, uint64_t time_ns, enum event_kind kind, uint32_t value,
		 bool with_values);

void thread_copy_stack(const struct thread *thread, open_calls *copy);

/* Ends its open calls, as an exec does. */
void thread_unwind(struct thread *thread, uint64_t time_ns);

/* Reads the rest, and frees what it holds. */
void thread_finish(struct thread *thread);
