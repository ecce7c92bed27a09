/*
 * Makes a held thread call functions and system calls for weft. At every moment it stands on a
 * signal's frame that holds its own registers, so if weft dies it finds its way back by itself.
 */
#pragma once

#include "user/capture/inject/hold.h"

struct borrow {
	const struct hold *hold;
	struct held_thread *thread;
	struct arch_detour detour;
	long idle_call[7]; /* a harmless system call, made after each function */
	bool has_run, is_coming_back;
	int last_error; /* of a system call that a function has made */
	int failure; /* a negative errno, after which nothing more is tried */
};

/* Whether it has room on its own stack, and nothing else stands in the way. */
bool borrow_is_possible(const struct hold *hold, const struct held_thread *thread);

/* @signal_return is the code for that. borrow_end() must follow. */
void borrow_begin(struct borrow *borrow, const struct hold *hold, struct held_thread *thread,
		  uint64_t signal_return);

/* Copies up to PATH_MAX bytes to its stack, over the last such. Returns their address. */
uint64_t borrow_put(struct borrow *borrow, const void *bytes, size_t size);

/* Returns the result, or a negative errno. */
#define borrow_syscall(borrow, ...) borrow_make_syscall(borrow, (const long[7]){ __VA_ARGS__ })
long borrow_make_syscall(struct borrow *borrow, const long call[7]);

void borrow_call(struct borrow *borrow, uint64_t function, uint64_t first, uint64_t second);

/* Returns the process's number for a copy of @fd, or a negative errno. */
long borrow_give_descriptor(struct borrow *borrow, int fd, int access);

/* The thread is held as it was before. Returns the failure, or 0. */
int borrow_end(struct borrow *borrow);
