/* Allocation that cannot fail. */
#include "user/base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "user/base/message.h"

#define HUGE_PAGE_BYTES (2u << 20)

static void *checked(void *memory)
{
	if (!memory)
		die_of_no_memory();
	return memory;
}

void *must_calloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *must_calloc_scratch(size_t count, size_t size)
{
	size_t room = 1;

	while (room < count && room <= SIZE_MAX / 2)
		room *= 2;
	return must_calloc(room < count ? count : room, size);
}

void *must_calloc_dense(size_t count, size_t size)
{
	void *memory;
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) ||
	    posix_memalign(&memory, bytes < HUGE_PAGE_BYTES ? CACHE_LINE_BYTES : HUGE_PAGE_BYTES,
			   bytes))
		die_of_no_memory();
	if (bytes >= HUGE_PAGE_BYTES)
		madvise(memory, bytes, MADV_HUGEPAGE);
	return memset(memory, 0, bytes);
}

void *must_realloc(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ? count : 1, size));
}

char *must_strdup(const char *text)
{
	return checked(strdup(text));
}

char *must_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return checked(text);
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t old = *capacity;

	*capacity = wanted > 2 * old ? wanted : 2 * old;
	items = must_realloc(items, *capacity, item_size);
	memset((char *)items + old * item_size, 0, (*capacity - old) * item_size);
	return items;
}
