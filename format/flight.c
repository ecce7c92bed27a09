/* What a flight recorder keeps beside its chunks: the tasks that they need, and the catalog. */
#include <errno.h>
#include <stdio.h>

#include "format/flight_state.h"

static struct flight_task *find_task(const struct flight *flight, uint32_t serial)
{
	struct flight_task *task;

	HASH_FIND(hh, flight->tasks, &serial, sizeof(serial), task);
	return task;
}

static void describe(struct flight_task *task, const struct trace_task *about)
{
	task->about = *about;
	snprintf(task->name, sizeof(task->name), "%s", about->name);
}

uint32_t flight_add_task(struct trace_writer *writer, const struct trace_task *about)
{
	struct flight_task *task = calloc(1, sizeof(*task));
	struct flight *flight = writer->flight;
	uint32_t serial;

	if (!task) {
		writer_fail(writer, -ENOMEM);
		return 0;
	}
	describe(task, about);
	pthread_mutex_lock(&writer->lock);
	do
		serial = task->serial = flight->next_serial++;
	while (find_task(flight, serial));
	HASH_ADD(hh, flight->tasks, serial, sizeof(serial), task);
	pthread_mutex_unlock(&writer->lock);
	return serial;
}

void flight_update_task(struct trace_writer *writer, uint32_t serial,
			const struct trace_task *about)
{
	struct flight_task *task;

	pthread_mutex_lock(&writer->lock);
	task = find_task(writer->flight, serial);
	if (task)
		describe(task, about);
	pthread_mutex_unlock(&writer->lock);
}

static void forget(struct flight *flight, struct flight_task *task)
{
	/* NOLINTNEXTLINE(*NullDereference): the table holds @task, so it is not empty */
	HASH_DEL(flight->tasks, task);
	bytes_free(&task->relic);
	free(task);
}

void flight_close_task(struct flight *flight, uint32_t serial)
{
	struct flight_task *task = find_task(flight, serial);

	if (!task || task->closed)
		return;
	task->closed = true;
	if (task->chunk_count)
		flight->bytes += sizeof(*task);
	else
		forget(flight, task);
}

bool flight_count_chunk(struct flight *flight, struct record_summary chunk)
{
	struct flight_task *task = find_task(flight, chunk.task);

	if (!task)
		return false;
	task->chunk_count++;
	task->last_chunk = chunk.first_event;
	return true;
}

static bool ends_task(struct record_summary chunk, const struct flight_task *task)
{
	return task->closed && chunk.first_event == task->last_chunk;
}

size_t flight_ended_task_bytes(const struct flight *flight, const struct segment *segment)
{
	size_t count = 0;

	for (size_t at = 0; at < segment->used; at += room_of(summary_at(segment->data + at))) {
		const struct record_summary chunk = summary_at(segment->data + at);

		count += ends_task(chunk, find_task(flight, chunk.task));
	}
	return count * sizeof(struct flight_task);
}

/* A task that still runs needs no relic: it restates its frames for each snapshot. */
void flight_discount_chunks(struct trace_writer *writer, const struct segment *segment)
{
	struct flight *flight = writer->flight;

	for (size_t at = 0; at < segment->used; at += room_of(summary_at(segment->data + at))) {
		const struct record_summary chunk = summary_at(segment->data + at);
		struct flight_task *task = find_task(flight, chunk.task);

		if (ends_task(chunk, task) && flight_task_end_ns(writer, task) >= flight->start_ns)
			bytes_put(&task->relic, segment->data + at, room_of(chunk));
		if (task->relic.failed)
			writer_fail(writer, -ENOMEM);
		if (--task->chunk_count || !task->closed)
			continue;
		flight->bytes -= sizeof(*task);
		if (task->relic.size) {
			task->next_with_relic = flight->with_relics;
			flight->with_relics = task;
		} else {
			forget(flight, task);
		}
	}
}

void flight_forget_relics(struct trace_writer *writer)
{
	struct flight *flight = writer->flight;

	for (struct flight_task **link = &flight->with_relics, *task; (task = *link);) {
		if (flight_task_end_ns(writer, task) >= flight->start_ns) {
			link = &task->next_with_relic;
			continue;
		}
		*link = task->next_with_relic;
		forget(flight, task);
	}
}

/* A line keeps the place where its key was first set. */
static void replace_info(struct bytes *infos, const struct bytes *entry)
{
	struct scanner old = scanner_of(infos);
	struct bytes new = { 0 };
	bool replaced = false;

	while (old.left) {
		struct scanner line;

		scan_number(&old);
		line = scan_part(&old, scan_number(&old));
		if (line.at && !strcmp((const char *)line.at, (const char *)entry->data)) {
			line = scanner_of(entry);
			replaced = true;
		}
		put_entry(&new, CATALOG_INFO, line);
	}
	if (!replaced)
		put_entry(&new, CATALOG_INFO, scanner_of(entry));
	bytes_free(infos);
	*infos = new;
}

void flight_keep_entry(struct trace_writer *writer, enum catalog_kind kind)
{
	struct flight *flight = writer->flight;

	if (!writer->entry.failed && kind == CATALOG_INFO)
		replace_info(&flight->infos, &writer->entry);
	else
		put_entry(&flight->entries, kind, scanner_of(&writer->entry));
	if (writer->entry.failed || flight->entries.failed || flight->infos.failed)
		writer_fail(writer, -ENOMEM);
}

void flight_destroy(struct flight *flight)
{
	struct flight_task *task, *next;

	for (size_t at = 0; at < segment_count(flight); at++)
		flight_release(flight, segments_of(flight)[at]);
	bytes_free(&flight->segments);
	task = flight->tasks;
	HASH_CLEAR(hh, flight->tasks);
	for (; task; task = next) {
		next = task->hh.next;
		bytes_free(&task->relic);
		free(task);
	}
	bytes_free(&flight->entries);
	bytes_free(&flight->infos);
	free(flight);
}
