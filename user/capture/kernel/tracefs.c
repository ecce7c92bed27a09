/* Finds tracefs, or else gets a mount of it that lies in no folder and ends with this process. */
#include "user/capture/kernel/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

static int mount_privately(void)
{
	int context = fsopen("tracefs", FSOPEN_CLOEXEC), root = -1, error;

	if (context < 0)
		return -errno;
	if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	error = errno;
	close(context);
	return root < 0 ? -error : root;
}

/* Returns a descriptor or a negative errno. */
static int root(void)
{
	static int fd = INT_MIN;

	if (fd != INT_MIN)
		return fd;
	if (faccessat(AT_FDCWD, "/sys/kernel/tracing/events", X_OK, AT_EACCESS) == 0)
		fd = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
	if (fd < 0)
		fd = mount_privately();
	return fd;
}

const char *tracefs_missing(void)
{
	if (root() >= 0)
		return NULL;
	return root() == -ENODEV ? "a kernel with tracefs (CONFIG_FTRACE)" :
				   "access to /sys/kernel/tracing; run as root";
}

int tracefs_open(int flags, const char *path, ...)
{
	char inside[PATH_MAX];
	va_list arguments;

	va_start(arguments, path);
	vsnprintf(inside, sizeof(inside), path, arguments);
	va_end(arguments);
	return openat(root(), inside, flags | O_CLOEXEC);
}

char *tracefs_read(const char *path)
{
	return read_whole_file(tracefs_open(O_RDONLY, "%s", path));
}

char *read_whole_file(int fd)
{
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	char *text = NULL;
	size_t size = 0;

	if (!file)
		return NULL;
	if (getdelim(&text, &size, '\0', file) < 0) {
		free(text);
		text = NULL;
	}
	fclose(file);
	return text;
}
