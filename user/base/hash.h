/* uthash, set up to fail as memory.h does, and with a way to free a whole table. */
#pragma once

#include <stddef.h> /* the next header needs it */

#include <libiberty/hashtab.h>

#include "user/base/message.h"

#define uthash_fatal(message) die_of_no_memory()
/* The built-in function reads a struct key by bytes, which clang's analyser takes for garbage. */
#define HASH_FUNCTION(key, size, hash) ((hash) = iterative_hash(key, size, 0))

#include <uthash.h>

/* Empties the table at @head, and calls @destroy on each item. Their handles are named hh. */
#define hash_destroy(head, destroy)                       \
	do {                                              \
		__auto_type item_ = (head);               \
                                                          \
		HASH_CLEAR(hh, head);                     \
		for (void *next_; item_; item_ = next_) { \
			next_ = item_->hh.next;           \
			destroy(item_);                   \
		}                                         \
	} while (0)
