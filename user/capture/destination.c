/* Makes the trace's file, and moves the previous trace out of its way. */
#include "user/capture/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/reader.h"
#include "user/base/memory.h"
#include "user/base/message.h"

#define OLD_SUFFIX ".old"

static bool exists(const char *path)
{
	struct stat about;

	return lstat(path, &about) == 0;
}

static bool may_replace(const char *path)
{
	struct stat about;
	bool is_trace = false;

	if (!exists(path))
		return true;
	if (stat(path, &about) == 0 && S_ISREG(about.st_mode)) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0) {
			say("cannot tell whether %s is a trace: %s; name another file with -d",
			    path, strerror(errno));
			return false;
		}
		is_trace = trace_file_is_trace(fd);
		close(fd);
	}
	if (!is_trace)
		say("%s is not a trace, so it is not replaced; move it, or name another file with "
		    "-d",
		    path);
	return is_trace;
}

bool destination_prepare(struct destination *destination, const char *path)
{
	char *old = must_format("%s%s", path, OLD_SUFFIX);
	bool free_to_go = may_replace(path) && (!exists(path) || may_replace(old));

	free(old);
	if (!free_to_go)
		return false;
	*destination =
		(struct destination){ .path = path, .draft = must_format("%s.XXXXXX", path) };
	destination->fd = mkostemp(destination->draft, O_CLOEXEC);
	if (destination->fd >= 0)
		return true;
	say("cannot create %s: %s", path, strerror(errno));
	free(destination->draft);
	return false;
}

bool destination_commit(struct destination *destination)
{
	const char *path = destination->path;
	char *old;
	bool moved;

	if (!path)
		return true;
	old = must_format("%s%s", path, OLD_SUFFIX);
	moved = (!rename(path, old) || errno == ENOENT) && !rename(destination->draft, path);
	if (!moved)
		say("cannot put the new trace at %s: %s", path, strerror(errno));
	free(old);
	return moved;
}

void destination_discard(struct destination *destination)
{
	if (destination->path)
		unlink(destination->draft);
}
