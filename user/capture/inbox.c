/* Keeps one thread's posts in the order of time. */
#include "user/capture/inbox.h"

#include <string.h>

#include "user/base/sorted.h"

/* Room for so few is soon made again, and thousands of threads would each keep it. */
#define FEW_LETTERS 128

void inbox_add(struct inbox *inbox, const struct post *post, const struct event *values,
	       size_t value_count)
{
	struct letter letter = { *post, inbox->arrived++, NULL, value_count };
	struct letter *letters = inbox->letters.items;

	if (value_count)
		letter.values = memcpy(must_calloc(value_count, sizeof(*values)), values,
				       value_count * sizeof(*values));
	if (inbox->read) {
		inbox->letters.count -= inbox->read;
		memmove(letters, letters + inbox->read, inbox->letters.count * sizeof(*letters));
		inbox->read = 0;
	}
	if (inbox->letters.count && post->time_ns < letters[inbox->letters.count - 1].post.time_ns)
		inbox->unsorted = true;
	array_push(&inbox->letters, letter);
}

static int earliest_first(const void *left, const void *right)
{
	const struct letter *a = left, *b = right;

	if (a->post.time_ns != b->post.time_ns)
		return a->post.time_ns < b->post.time_ns ? -1 : 1;
	return ORDER(a->order, b->order);
}

const struct letter *inbox_first(struct inbox *inbox)
{
	if (inbox->unsorted)
		qsort(inbox->letters.items, inbox->letters.count, sizeof(struct letter),
		      earliest_first);
	inbox->unsorted = false;
	return inbox_is_empty(inbox) ? NULL : &inbox->letters.items[inbox->read];
}

void inbox_drop_first(struct inbox *inbox)
{
	free(inbox->letters.items[inbox->read++].values);
	if (inbox_is_empty(inbox) && inbox->letters.capacity <= FEW_LETTERS) {
		array_free(&inbox->letters);
		inbox->read = 0;
	}
}

void inbox_destroy(struct inbox *inbox)
{
	while (!inbox_is_empty(inbox))
		inbox_drop_first(inbox);
	array_free(&inbox->letters);
	free(inbox);
}
