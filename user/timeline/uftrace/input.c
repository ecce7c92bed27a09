/* Moves a window through a file. */
#include "user/timeline/uftrace/input.h"

#include <string.h>
#include <unistd.h>

void input_refill(struct input *input)
{
	int fd = folder_open(input->folder, input->name);
	size_t room = INPUT_WINDOW_BYTES - input->left;
	ssize_t got;

	if (fd < 0) {
		input_close(input, "cannot be opened");
		return;
	}
	if (input->window)
		memmove(input->window, input->at, input->left);
	else
		input->window = must_realloc(NULL, INPUT_WINDOW_BYTES, 1);
	got = pread(fd, input->window + input->left, room, (off_t)input->offset);
	close(fd);
	if (got < 0) {
		input_close(input, "cannot be read");
		return;
	}
	input->offset += got;
	input->left += got;
	input->ended = (size_t)got < room;
	/* Thousands of threads may each have a short file. */
	if (input->ended)
		input->window = must_realloc(input->window, input->left + 1, 1);
	input->at = input->window;
}

void input_close(struct input *input, const char *is)
{
	if (is)
		folder_damaged(input->folder, input->name, is);
	free(input->window);
	input->at = input->window = NULL;
	input->left = 0;
	input->ended = true;
}
