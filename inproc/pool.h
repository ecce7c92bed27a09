/* The target's side of the pool of blocks. */
#pragma once

#include "format/ring.h"

#pragma GCC visibility push(hidden)

/* NULL until the recorder has been joined. */
extern struct pool_header *pool;

/* Maps the pool from @fd, which may then be closed. */
bool pool_attach(int fd);

/* Whether a recorder is still draining. */
bool pool_is_drained(void);

/* Whether there are too many threads for one more. It then tells the recorder. */
bool pool_refuses_lane(void);

/*
 * Returns an empty block for the thread @tid, or NULL. With @wait it waits for one, for as long as
 * the recorder shows signs of life. One that @is_first in its lane must be announced.
 */
struct block *pool_take(uint32_t tid, bool is_first, bool wait);

/* Hands the recorder a lane's first block. */
void pool_announce(struct block *first);

/* A number that nobody else has lately been given. It fits a raw event's value and is not 0. */
uint32_t pool_serial(void);

void pool_report(enum pool_trouble trouble);

#pragma GCC visibility pop
