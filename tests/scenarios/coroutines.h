/* Coroutines on ucontext. Each calls mix() and gives way, ROUNDS times, and then ends. */
#pragma once

#include "scenario.h"

#include <ucontext.h>

#define STACK_BYTES (32 << 10)
#ifndef ROUNDS
#define ROUNDS 10
#endif

struct coroutine {
	ucontext_t own, caller;
	unsigned sum;
};

TRACED void give_way(struct coroutine *self)
{
	REQUIRE(swapcontext(&self->own, &self->caller) == 0);
}

TRACED void body(struct coroutine *self)
{
	for (int i = 0; i < ROUNDS; i++) {
		self->sum = mix(self->sum);
		give_way(self);
	}
}

TRACED void resume(struct coroutine *other)
{
	REQUIRE(swapcontext(&other->caller, &other->own) == 0);
}

UNSEEN void prepare(struct coroutine *self, void *stack)
{
	self->own.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_BYTES };
	self->own.uc_link = &self->caller;
	self->sum = 1;
	makecontext(&self->own, (void (*)(void))body, 1, self);
}

/* getcontext() returns twice, so the compiler would not inline a function that calls it. */
#define START(self, stack) (getcontext(&(self)->own), prepare(self, stack))
