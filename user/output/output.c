/* Buffers text, and pages it on a terminal. */
#include "user/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/output/html.h"

#define BUFFER_BYTES (64u << 10)
#define PIPE_BYTES (4 * BUFFER_BYTES)

/* less leaves at once if all fits on the screen, and passes colours on. */
#define PAGER_COMMAND                                                       \
	"export LESS=\"${LESS-FRX}\"; pager=${PAGER-less}; set -- $pager; " \
	"if command -v \"$1\" >/dev/null; then eval \"exec $pager\"; else exec cat; fi"

static volatile sig_atomic_t pager_fd;

/* The pager has the terminal, so the shell must not get it back before that has ended. */
static void leave_after_pager(int signal_number)
{
	close(pager_fd);
	wait(NULL);
	signal(signal_number, SIG_DFL);
	raise(signal_number);
}

void output_open(struct output *output, int fd, const struct view_options *options)
{
	const char *terminal = getenv("TERM"), *no_color = getenv("NO_COLOR");
	bool capable = isatty(fd) && !(terminal && !strcmp(terminal, "dumb"));
	struct stat status;

	*output = (struct output){
		.buffer = must_realloc(NULL, BUFFER_BYTES, 1),
		.fd = fd,
		.html = options->format == FORMAT_HTML,
		.color = options->color == COLOR_YES ||
			 (options->color == COLOR_AUTO && options->format == FORMAT_HTML) ||
			 (options->color == COLOR_AUTO && capable && !(no_color && *no_color)),
		.wants_pager = capable && !options->no_pager,
		.watched = isatty(fd) || (!fstat(fd, &status) && S_ISFIFO(status.st_mode)),
	};
	output->at = output->buffer;
	output->end = output->buffer + BUFFER_BYTES;
}

void output_open_memory(struct output *output, bool (*tick)(void *context, double fraction_done),
			void *context)
{
	*output = (struct output){ .buffer = must_realloc(NULL, BUFFER_BYTES, 1),
				   .fd = -1,
				   .tick = tick,
				   .tick_context = context };
	output->at = output->buffer;
	output->end = output->buffer + BUFFER_BYTES;
}

char *output_so_far(struct output *output)
{
	*output_room(output, 1) = '\0';
	return output->buffer;
}

void output_rewind(struct output *output)
{
	output->at = output->buffer;
	output->error = 0;
}

static void grow(struct output *output, size_t size)
{
	size_t used = (size_t)(output->at - output->buffer), capacity = 2 * (used + size);

	if (size <= (size_t)(output->end - output->at))
		return;
	output->buffer = must_realloc(output->buffer, capacity, 1);
	output->at = output->buffer + used;
	output->end = output->buffer + capacity;
}

static void write_all(struct output *output, const char *from, size_t size)
{
	for (const char *end = from + size; from < end && !output->error;) {
		ssize_t written = write(output->fd, from, (size_t)(end - from));

		if (written >= 0)
			from += written;
		else if (errno == EAGAIN) /* another writer has made it nonblocking */
			poll(&(struct pollfd){ .fd = output->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			output->error = errno;
	}
}

static void write_html(struct output *output, const char *text, size_t size)
{
	struct bytes page = { 0 };

	html_put(&page, text, size);
	if (page.failed)
		die_of_no_memory();
	if (page.size)
		write_all(output, (const char *)page.data, page.size);
	bytes_free(&page);
}

static void start(struct output *output)
{
	output->started = true;
	if (output->watched)
		progress_clear(&output->progress);
	if (output->wants_pager)
		output->pager = popen(PAGER_COMMAND, "we");
	if (output->pager) {
		pager_fd = output->fd = fileno(output->pager);
		signal(SIGINT, leave_after_pager);
	}
	/* In a pipe that holds just one buffer, writer and reader take turns. */
	if (fcntl(output->fd, F_GETPIPE_SZ) == BUFFER_BYTES)
		fcntl(output->fd, F_SETPIPE_SZ, PIPE_BYTES);
	signal(SIGPIPE, SIG_IGN);
	if (output->html)
		write_all(output, HTML_START, strlen(HTML_START));
}

void output_flush(struct output *output, size_t size)
{
	if (output->fd < 0) {
		grow(output, size);
		return;
	}
	if (!output->started && output->at > output->buffer)
		start(output);
	(output->html ? write_html : write_all)(output, output->buffer,
						(size_t)(output->at - output->buffer));
	if (size > (size_t)(output->end - output->buffer)) {
		output->buffer = must_realloc(output->buffer, size, 1);
		output->end = output->buffer + size;
	}
	output->at = output->buffer;
}

bool output_tick(void *context, double fraction_done)
{
	struct output *output = context;

	if (output->tick)
		return output->tick(output->tick_context, fraction_done) && !output->error;
	output_flush(output, 0);
	if (!output->started || !output->watched)
		progress_update(&output->progress, fraction_done);
	return !output->error;
}

bool output_idle(void *context)
{
	struct output *output = context;

	output_flush(output, 0);
	return !output->error;
}

bool output_close(struct output *output)
{
	output_flush(output, 0);
	if (output->html && output->started)
		write_all(output, HTML_END, strlen(HTML_END));
	progress_clear(&output->progress);
	free(output->buffer);
	if (output->pager)
		pclose(output->pager);
	if (!output->error || output->error == EPIPE || output->fd < 0)
		return true;
	say("cannot write the output: %s", strerror(output->error));
	return false;
}

void output_format(struct output *output, const char *format, ...)
{
	for (size_t needed = 1;;) {
		char *at = output_room(output, needed);
		size_t room = (size_t)(output->end - at);
		va_list arguments;
		int length;

		va_start(arguments, format);
		length = vsnprintf(at, room, format, arguments);
		va_end(arguments);
		if (length < 0)
			die("a line of the output is too long");
		needed = (size_t)length + 1;
		if (needed <= room) {
			output->at += length;
			return;
		}
	}
}

void output_untrusted(struct output *output, const char *text, int width)
{
	char *safe = printable(text);

	output_format(output, "%-*s", width, safe);
	free(safe);
}
