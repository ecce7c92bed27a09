// Replaces malloc with an instrumented allocator that makes traced calls while it holds its lock.
// flags: -fno-builtin
// calls: worker=2 make_number=2000
#include "scenario.h"

static _Alignas(16) char arena[64 << 20];
static size_t used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

TRACED_LOCAL void *carve(size_t size)
{
	if (size > sizeof arena || used + size + 32 > sizeof arena)
		return NULL;
	char *block = arena + used;
	used += (size + 31) & ~(size_t)15;
	memcpy(block, &size, sizeof size);
	return block + 16;
}

TRACED void *malloc(size_t size)
{
	pthread_mutex_lock(&lock);
	void *block = carve(size);
	pthread_mutex_unlock(&lock);
	return block;
}

void free(void *block)
{
	(void)block;
}
void *calloc(size_t count, size_t size)
{
	return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
	size_t before = 0;
	void *block = malloc(size);
	if (!old || !block)
		return block;
	memcpy(&before, (char *)old - 16, sizeof before);
	return memcpy(block, old, before < size ? before : size);
}

TRACED unsigned *make_number(unsigned value)
{
	return memcpy(malloc(sizeof value), &value, sizeof value);
}

TRACED void *worker(void *sum)
{
	for (unsigned i = 0; i < 1000; i++)
		*(unsigned *)sum += *make_number(i);
	return NULL;
}

int main(void)
{
	pthread_t thread;
	unsigned mine = 0, theirs = 0;
	pthread_create(&thread, NULL, worker, &theirs);
	worker(&mine);
	pthread_join(thread, NULL);
	printf("sums %u %u\n", mine, theirs);
}
