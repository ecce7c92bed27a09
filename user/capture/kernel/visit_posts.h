/* Turns the records of bpf/kernel_records.h into frames above the program's. */
#pragma once

#include "bpf/kernel_records.h"
#include "user/capture/kernel/happenings.h"

struct kernel_function {
	char *name;
	uint32_t known; /* see function_once() */
};

typedef ARRAY(struct kernel_function) kernel_function_array;

struct visit_posts {
	struct happenings *happenings;
	struct roster *roster;
	kernel_function_array functions; /* by cookie */

	uint32_t syscalls[SYSCALL_NONE];
	uint32_t fault;
	uint32_t result_shape, address_shape, outcome_shape;
	uint32_t state_shape, state_and_call_shape, waker_shape, handler_shape;
};

/* A ring_handler for a struct visit_posts. */
void visit_post_record(void *context, const void *record, size_t size);
