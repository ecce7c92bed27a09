/* A thread that compresses and writes a full chunk, while its stream goes on with the next. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "format/bytes.h"
#include "format/layout.h"

struct trace_writer;

struct assistant {
	atomic_bool is_wanted;
	pthread_mutex_t lock; /* guards all below, but a chunk that it is busy with */
	pthread_cond_t changed;
	pthread_t thread;
	bool has_thread, is_busy, is_dismissed;
	uint32_t task;
	struct record_summary summary;
	struct bytes columns[COLUMN_COUNT];
};

void assistant_init(struct assistant *assistant);

/* If it takes the chunk, @columns get other buffers. It holds one chunk at a time. */
bool assistant_offer(struct trace_writer *writer, const struct record_summary *summary,
		     struct bytes columns[COLUMN_COUNT]);

/* Waits until it holds no chunk of @task, so that those reach the file in their order. */
void assistant_await(struct assistant *assistant, uint32_t task);

/* It writes what it holds first. */
void assistant_dismiss(struct assistant *assistant);
