/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What every BPF object has: its licence, its ring, and thread ids as the recorder sees them. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define PID_NAMESPACE_LEVELS 33 /* the kernel's limit */

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* The recorder sets its size. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} ring SEC(".maps");

/* From loader_pid_namespace. */
const volatile uint32_t pid_namespace;

/* A wake-up would cost more than the event. The recorder looks at the ring in every round. */
static __always_inline void ring_submit(void *record)
{
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
}

/* A task in a container has an id in each namespace around it. Returns 0 if none is ours. */
static __always_inline uint32_t id_in_our_namespace(struct pid *pid)
{
	uint32_t deepest = BPF_CORE_READ(pid, level);
	struct upid *id = __builtin_preserve_access_index(&pid->numbers[0]);

	for (uint32_t level = 0; level < PID_NAMESPACE_LEVELS && level <= deepest; level++) {
		if (BPF_CORE_READ(id, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(id, nr);
		id = (void *)id + bpf_core_type_size(struct upid);
	}
	return 0;
}

static __always_inline uint32_t task_tid(struct task_struct *task)
{
	if (!pid_namespace)
		return BPF_CORE_READ(task, pid);
	return id_in_our_namespace(BPF_CORE_READ(task, thread_pid));
}

static __always_inline uint32_t task_pid(struct task_struct *task)
{
	if (!pid_namespace)
		return BPF_CORE_READ(task, tgid);
	return id_in_our_namespace(BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline uint32_t current_tid(void)
{
	if (!pid_namespace)
		return (uint32_t)bpf_get_current_pid_tgid();
	return task_tid((struct task_struct *)bpf_get_current_task());
}
