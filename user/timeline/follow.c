/* Polls a growing trace, and tells when its writer has gone. */
#include "user/timeline/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/layout.h"
#include "user/base/clock.h"
#include "user/base/message.h"

#define SHORTEST_PAUSE_NS (10 * NS_PER_MS)

/* Taking in more costs more as the trace grows, and is kept to this share of the time. */
#define PAUSE_PER_WORK 10

/*
 * A read lease is refused while anyone has the file open for writing, so a recorder that was killed
 * is noticed too. Where there are no leases, only the trace's own end tells.
 */
static bool may_have_writer(int fd)
{
	sighandler_t handler = signal(SIGIO, SIG_IGN);
	bool refused = fcntl(fd, F_SETLEASE, F_RDLCK) < 0;

	if (!refused)
		fcntl(fd, F_SETLEASE, F_UNLCK);
	signal(SIGIO, handler);
	return refused;
}

static void pause_for(uint64_t duration_ns)
{
	const struct timespec duration = timespec_of(duration_ns);

	nanosleep(&duration, NULL);
}

void follow_await_file(const char *path)
{
	for (uint64_t waited_ns = 0; access(path, F_OK) && errno == ENOENT;
	     waited_ns += SHORTEST_PAUSE_NS) {
		if (waited_ns == NS_PER_SECOND)
			say("waiting for %s to be recorded", path);
		pause_for(SHORTEST_PAUSE_NS);
	}
}

bool follow_await_start(int fd)
{
	for (;; pause_for(SHORTEST_PAUSE_NS)) {
		bool written = may_have_writer(fd), has_header;
		struct stat about;

		if (fstat(fd, &about) || !S_ISREG(about.st_mode))
			return false;
		has_header = (size_t)about.st_size >= sizeof(struct file_header);
		if (has_header || !written)
			return has_header;
	}
}

bool follow_await_more(struct trace_reader *reader, int fd, uint64_t *pause_ns)
{
	uint64_t start_ns;
	bool written;

	if (pause_ns)
		pause_for(MAX(*pause_ns, SHORTEST_PAUSE_NS));
	start_ns = monotonic_ns();
	written = may_have_writer(fd);
	if (!trace_reader_grow(reader))
		die_of_no_memory();
	if (pause_ns)
		*pause_ns = (monotonic_ns() - start_ns) * PAUSE_PER_WORK;
	return written && trace_reader_damage(reader)->unfinished;
}
