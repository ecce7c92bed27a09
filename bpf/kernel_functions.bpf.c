/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Records the kernel's own functions below a system call or a fault. It shares its maps with
 * kernel.bpf.c, and one pair of its programs is loaded. Each function's cookie is its number.
 */
#include "bpf/kernel_thread.bpf.h"

const volatile uint32_t max_depth;

/* Interrupts run on stacks of their own, and are not what the thread asked for. */
static __always_inline struct kernel_thread *visiting_thread(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct kernel_thread *thread = known_thread(task);
	volatile uint64_t here, top;

	if (!thread || !thread->depth || thread->sleep_state)
		return NULL;
	/* The verifier lets pointers be compared only once they are mere bytes. */
	top = bpf_task_pt_regs(task);
	here = (uint64_t)context;
	return here > (uint64_t)((struct task_struct___kernel *)task)->stack && here < top ?
		       thread :
		       NULL;
}

static __always_inline int enter(void *context)
{
	struct kernel_thread *thread = visiting_thread(context);
	uint32_t function = bpf_get_attach_cookie(context);

	if (!thread)
		return 0;
	if (thread->depth >= max_depth) {
		thread->too_deep++;
		return 0;
	}
	thread->calls[thread->depth % KERNEL_DEPTH_LIMIT] = function;
	thread->depth++;
	write_record(thread, KERNEL_CALL, function);
	return 0;
}

/* A kretprobe can miss a return, so this may end several frames. */
static __always_inline int leave(void *context)
{
	struct kernel_thread *thread = visiting_thread(context);
	uint32_t function = bpf_get_attach_cookie(context);

	if (!thread)
		return 0;
	if (thread->too_deep) {
		thread->too_deep--;
		return 0;
	}
	for (uint32_t step = 1; step < KERNEL_DEPTH_LIMIT && step < thread->depth; step++) {
		uint32_t depth = thread->depth - step;

		if (thread->calls[depth % KERNEL_DEPTH_LIMIT] != function)
			continue;
		write_record(thread, KERNEL_RETURN, function);
		thread->depth = depth;
		end_fault_if_done(thread);
		break;
	}
	return 0;
}

#define PROGRAM(section, name, action)       \
	SEC(section) int name(void *context) \
	{                                    \
		return action(context);      \
	}

PROGRAM("?kprobe.multi", multi_enter, enter)
PROGRAM("?kretprobe.multi", multi_leave, leave)
PROGRAM("?fentry", fentry_enter, enter)
PROGRAM("?fexit", fentry_leave, leave)
PROGRAM("?kprobe", kprobe_enter, enter)
PROGRAM("?kretprobe", kprobe_leave, leave)
