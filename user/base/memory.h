/* Allocation that ends the process, with a message, when memory runs out; and growing arrays. */
#pragma once

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define CACHE_LINE_BYTES 64

void *must_calloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *must_realloc(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_strdup(const char *text) __attribute__((malloc, returns_nonnull));
char *must_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* For a @count that creeps up from use to use: each would be too large for the last one's hole. */
void *must_calloc_scratch(size_t count, size_t size);

/*
 * For a table that is soon read and written all over. It gets its pages at once, and huge ones: a
 * page that is read first must be replaced when it is written, which interrupts every thread.
 */
void *must_calloc_dense(size_t count, size_t size) __attribute__((malloc, returns_nonnull));

#define COUNT_OF(table) (sizeof(table) / sizeof((table)[0]))

/* A growing array. All zeroes is an empty one. */
#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Returns @items with room for @wanted; the new room is zeroed. */
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
	__attribute__((returns_nonnull));

#define array_reserve(array, wanted)                                                              \
	do {                                                                                      \
		if ((wanted) > (array)->capacity)                                                 \
			(array)->items = array_grow((array)->items, &(array)->capacity, (wanted), \
						    sizeof(*(array)->items));                     \
	} while (0)

#define array_push(array, ...)                                  \
	do {                                                    \
		array_reserve(array, (array)->count + 1);       \
		(array)->items[(array)->count] = (__VA_ARGS__); \
		(array)->count++;                               \
	} while (0)

#define array_append(array, source, added)                              \
	do {                                                            \
		if (added) {                                            \
			array_reserve(array, (array)->count + (added)); \
			memcpy((array)->items + (array)->count, source, \
			       (added) * sizeof(*(array)->items));      \
			(array)->count += (added);                      \
		}                                                       \
	} while (0)

#define array_for_each(item, array)                                                             \
	for (__auto_type item = (array)->items; item && item < (array)->items + (array)->count; \
	     item++)

#define array_free(array)                               \
	do {                                            \
		free((array)->items);                   \
		(array)->items = NULL;                  \
		(array)->count = (array)->capacity = 0; \
	} while (0)
