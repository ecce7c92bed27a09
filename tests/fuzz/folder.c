/* Fuzzes uftrace's folder. An input is a view's number, then files: a mark, a name and content. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "user/base/memory.h"

#define FOLDER "uftrace.data"
#define FILE_MARK "\n==> "
#define NAME_BYTES 64

/* Returns its path, or NULL. */
static char *write_file(struct scanner file)
{
	const uint8_t *line_end = file.at ? memchr(file.at, '\n', file.left) : NULL;
	size_t length = line_end ? (size_t)(line_end - file.at) : NAME_BYTES;
	char *path;
	int fd;

	if (length >= NAME_BYTES || memchr(file.at, '/', length))
		return NULL;
	path = must_format(FOLDER "/%.*s", (int)length, scan_part(&file, length + 1).at);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0)
		FUZZ_REQUIRE(write(fd, file.at, file.left) == (ssize_t)file.left && !close(fd));
	return path;
}

static void run(struct scanner input)
{
	uint8_t view = fuzz_take_byte(&input);
	ARRAY(char *) paths = { 0 };

	mkdir(FOLDER, 0700);
	while (input.left) {
		const uint8_t *mark = memmem(input.at, input.left, FILE_MARK, strlen(FILE_MARK));
		char *path = write_file(
			scan_part(&input, mark ? (size_t)(mark - input.at) : input.left));

		if (path)
			array_push(&paths, path);
		if (mark)
			scan_part(&input, strlen(FILE_MARK));
	}
	fuzz_view(view, FOLDER);
	array_for_each(path, &paths) {
		unlink(*path);
		free(*path);
	}
	array_free(&paths);
}

const struct fuzz_target fuzz_folder = { "folder", run, NULL };
