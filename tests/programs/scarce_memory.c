/* Preloaded, it fails the allocation whose number is in REFUSE_AT, and then makes the file
 * "refused". */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *old, size_t size) __asm__("__libc_realloc");

static long left;

__attribute__((constructor)) static void start(void)
{
	left = strtol(getenv("REFUSE_AT") ?: "0", NULL, 10);
	unsetenv("LD_PRELOAD"); /* a program that it starts has enough */
}

static bool refuses(void)
{
	if (__atomic_sub_fetch(&left, 1, __ATOMIC_RELAXED))
		return false;
	close(creat("refused", 0600));
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return refuses() ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return refuses() ? NULL : libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
	return refuses() ? NULL : libc_realloc(old, size);
}
