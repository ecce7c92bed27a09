/* Opens a trace's file, or makes one from uftrace's folder. */
#include "user/timeline/open.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/message.h"
#include "user/base/temporary.h"
#include "user/timeline/uftrace/import.h"

const char *usual_trace(void)
{
	return access(USUAL_TRACE, F_OK) && !access(USUAL_FOLDER, F_OK) ? USUAL_FOLDER :
									  USUAL_TRACE;
}

int open_trace(const char *path)
{
	/* Opening a FIFO must not wait for its writer. */
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat about;
	int converted;

	if (fd < 0)
		say("cannot open %s: %s%s", path, strerror(errno),
		    errno == ENOENT ? "; make a trace with weft record, or name one with -d" : "");
	if (fd < 0 || fstat(fd, &about) || !S_ISDIR(about.st_mode))
		return fd;
	converted = open_temporary();
	if (!uftrace_import(fd, path, converted)) {
		close(converted);
		converted = -1;
	}
	close(fd);
	return converted;
}
