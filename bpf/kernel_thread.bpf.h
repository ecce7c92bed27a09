/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which threads are followed, and how their records are written or counted as dropped. */
#pragma once

#include "kernel_types.h"

#include "bpf/common.bpf.h"
#include "bpf/kernel_records.h"

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct kernel_thread);
} threads SEC(".maps");

uint64_t dropped;

static __always_inline struct kernel_thread *known_thread(struct task_struct *task)
{
	struct kernel_thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);

	return thread && thread->tid && !thread->ended ? thread : NULL;
}

static __always_inline void *reserve_now(struct kernel_thread *thread, uint32_t kind, uint32_t code,
					 uint32_t size)
{
	struct kernel_record *record = bpf_ringbuf_reserve(&ring, size, 0);

	if (record)
		*record = (struct kernel_record){ bpf_ktime_get_ns(), thread->tid, kind, code };
	return record;
}

static __always_inline bool tell_of_loss(struct kernel_thread *thread)
{
	struct kernel_word_record *record = reserve_now(thread, KERNEL_LOST, 0, sizeof(*record));

	if (!record)
		return false;
	record->word = thread->lost;
	thread->lost = 0;
	ring_submit(record);
	return true;
}

/* After a drop, what follows in the same visit to the kernel would nest wrongly, so it goes too. */
static __always_inline void *reserve(struct kernel_thread *thread, uint32_t kind, uint32_t code,
				     uint32_t size)
{
	void *record = NULL;

	if (!thread->lost || (!thread->depth && tell_of_loss(thread)))
		record = reserve_now(thread, kind, code, size);
	if (!record) {
		thread->lost++;
		__sync_fetch_and_add(&dropped, 1);
	}
	return record;
}

static __always_inline void write_record(struct kernel_thread *thread, uint32_t kind, uint32_t code)
{
	struct kernel_record *record = reserve(thread, kind, code, sizeof(*record));

	if (record)
		ring_submit(record);
}

static __always_inline void write_word(struct kernel_thread *thread, uint32_t kind, uint32_t code,
				       uint64_t word)
{
	struct kernel_word_record *record = reserve(thread, kind, code, sizeof(*record));

	if (!record)
		return;
	record->word = word;
	ring_submit(record);
}

/* The kernel counts a fault from inside its handler, whose return has to be waited for. */
static __always_inline void end_fault_if_done(struct kernel_thread *thread)
{
	if (!thread->in_fault || !thread->fault_outcome || thread->depth != 1)
		return;
	thread->depth = 0;
	thread->in_fault = false;
	write_record(thread, KERNEL_FAULT_END, thread->fault_outcome);
}
