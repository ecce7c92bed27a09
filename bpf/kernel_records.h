/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs that watch the kernel keep for each thread, and write to their ring. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KERNEL_DEPTH_LIMIT 64
#define KERNEL_NAME_BYTES 16

/* System calls by number, with these beside them. */
#define SYSCALL_LIMIT 1024
#define SYSCALL_FOREIGN SYSCALL_LIMIT /* added for the 32-bit interface */
#define SYSCALL_OTHER (SYSCALL_LIMIT - 1)
#define SYSCALL_NONE (2 * SYSCALL_LIMIT)
#define SYSCALL_OWN (SYSCALL_NONE + 1) /* one of libweft.so's */

enum kernel_record_kind {
	KERNEL_THREAD, /* a struct kernel_thread_record */
	KERNEL_LOST, /* word: how many records were dropped; all frames have ended */
	KERNEL_SYSCALL, /* code: its number */
	KERNEL_SYSCALL_END, /* the same; word: the result */
	KERNEL_FAULT, /* word: the address */
	KERNEL_FAULT_END, /* code: an enum fault_outcome */
	KERNEL_CALL, /* code: the function's cookie */
	KERNEL_RETURN, /* the same */
	KERNEL_SWITCH_OUT, /* code: an enum sleep_state; word: the system call */
	KERNEL_SWITCH_IN, /* a struct kernel_wake_record if it was woken */
	KERNEL_RECORD_KINDS
};

enum fault_outcome {
	FAULT_MINOR = 1,
	FAULT_MAJOR,
	FAULT_SIGNAL
};

enum sleep_state {
	SLEEP_PREEMPTED = 1,
	SLEEP_INTERRUPTIBLE,
	SLEEP_UNINTERRUPTIBLE,
	SLEEP_IO,
	SLEEP_STOPPED
};

enum waker_kind {
	WAKER_NONE,
	WAKER_THREAD,
	WAKER_TIMER,
	WAKER_INTERRUPT,
	WAKER_SOFTIRQ,
	WAKER_KINDS
};

struct waker {
	uint32_t kind;
	uint32_t tid; /* 0 if it is outside the recorder's pid namespace */
	char name[KERNEL_NAME_BYTES];
};

struct kernel_record {
	uint64_t time_ns;
	uint32_t tid;
	uint32_t kind : 8;
	uint32_t code : 24;
};

struct kernel_word_record {
	struct kernel_record head;
	uint64_t word;
};

struct kernel_thread_record {
	struct kernel_record head;
	uint32_t pid;
	uint32_t parent_pid;
};

struct kernel_wake_record {
	struct kernel_record head;
	struct waker waker;
};

/* A thread is followed if it has one. The recorder gives the first, with no tid yet. */
struct kernel_thread {
	uint32_t tid;
	uint32_t lost; /* records that were dropped since the last that was written */
	uint64_t own_start; /* of libweft.so */
	uint64_t own_bytes;

	uint32_t depth; /* of its frames in the kernel; the first is a system call or a fault */
	uint32_t too_deep; /* calls that are open beyond the limit */
	uint16_t syscall; /* if that is what the first frame is */
	bool in_fault;
	uint8_t fault_outcome; /* once that is known */
	uint8_t sleep_state; /* 0 while it runs */
	bool ended;
	struct waker waker;
	uint32_t calls[KERNEL_DEPTH_LIMIT];
};
