/* Finds a program, and the ELF file that would really run. */
#include "user/capture/program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/memory.h"

#define DEFAULT_PATH "/bin:/usr/bin"

/* The kernel's limits for scripts. */
#define FIRST_LINE_BYTES 256
#define INTERPRETER_DEPTH 5

static bool is_executable(const char *path)
{
	struct stat about;

	if (stat(path, &about))
		return false;
	errno = S_ISDIR(about.st_mode) ? EISDIR : EACCES;
	return S_ISREG(about.st_mode) && faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0;
}

char *program_find(const char *name)
{
	const char *folders = getenv("PATH") ?: DEFAULT_PATH;
	int error = ENOENT;

	if (strchr(name, '/'))
		return is_executable(name) ? must_strdup(name) : NULL;
	for (const char *at = folders;; at++) {
		int length = (int)strcspn(at, ":");
		char *path = must_format("%.*s/%s", length ? length : 1, length ? at : ".", name);

		if (is_executable(path))
			return path;
		if (errno == EACCES)
			error = EACCES;
		free(path);
		at += length;
		if (!*at)
			break;
	}
	errno = error;
	return NULL;
}

char *program_find_for_user(const char *name)
{
	char *path = program_find(name);

	if (path || errno != ENOENT)
		return path;
	return is_executable(name) ? must_format("./%s", name) : NULL;
}

bool program_is_there(const char *name)
{
	char *path = program_find(name);
	const bool is_there = path || errno != ENOENT || !access(name, F_OK);

	free(path);
	return is_there;
}

/* Returns the script's interpreter, open; @fd if it is no script; or -1. */
static int open_interpreter(int fd)
{
	char line[FIRST_LINE_BYTES + 1] = { 0 };
	struct stat about;
	char *name;

	if (pread(fd, line, FIRST_LINE_BYTES, 0) < 2 || strncmp(line, "#!", 2) != 0)
		return fd;
	name = line + 2 + strspn(line + 2, " \t");
	name[strcspn(name, " \t\n")] = '\0';
	if (stat(name, &about) || !S_ISREG(about.st_mode))
		return -1;
	return open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* What is not ELF has no obstacle: either the exec fails, or a shell runs it. */
struct program_check program_check(struct module_cache *cache, int fd)
{
	struct program_check check = { 0 };

	for (int depth = 0; depth < INTERPRETER_DEPTH && fd >= 0; depth++) {
		int interpreter = open_interpreter(fd);

		if (interpreter == fd)
			break;
		close(fd);
		fd = interpreter;
	}
	if (fd >= 0)
		check.module = module_cache_open(cache, fd);
	if (check.module)
		check.obstacle = module_obstacle(check.module);
	return check;
}

char *program_path_of(int fd)
{
	char *link = must_format("/proc/self/fd/%d", fd);
	char *path = realpath(link, NULL);

	free(link);
	return path ?: must_strdup("a file with no name");
}
