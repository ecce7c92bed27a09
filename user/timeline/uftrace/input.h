/* A binary file of a folder, read from start to end through a small window. */
#pragma once

#include <stdbool.h>

#include "user/timeline/uftrace/folder.h"

/* The most that can be looked at in one piece. */
#define INPUT_WINDOW_BYTES (64u << 10)

/* It holds no descriptor between reads, since a folder has a file for each thread. */
struct input {
	struct folder *folder;
	char name[32];
	uint8_t *window;
	const uint8_t *at;
	size_t left;
	uint64_t offset; /* in the file, of the end of the window */
	bool ended; /* the window reaches the end of the file */
};

/* Slides the window to begin at @at. */
void input_refill(struct input *input);

/* Whether @size bytes can be read at @at. It may move what is there. */
static inline bool input_has(struct input *input, size_t size)
{
	if (input->left < size && !input->ended)
		input_refill(input);
	return input->left >= size;
}

static inline void input_skip(struct input *input, size_t size)
{
	input->at += size;
	input->left -= size;
}

/* Gives up on the rest of the file, and notes that it @is damaged, unless that is NULL. */
void input_close(struct input *input, const char *is);
