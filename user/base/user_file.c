/* Reads a short text whole, and no further than its limit. */
#include "user/base/user_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "user/base/memory.h"
#include "user/base/message.h"
#include "user/base/utf8.h"

#define FILE_BYTES_LIMIT (16u << 20)

char *user_file_read(const char *what, const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = must_calloc(FILE_BYTES_LIMIT + 1, 1);
	size_t size = file ? fread(text, 1, FILE_BYTES_LIMIT, file) : 0;

	if (!file || ferror(file))
		die("cannot read the %s %s: %s", what, path, strerror(errno));
	if (strlen(text) != size || !feof(file))
		die("the %s %s is not a short text; save it as UTF-8, in under 16 MiB", what, path);
	fclose(file);
	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		memmove(text, text + strlen(BYTE_ORDER_MARK), size + 1 - strlen(BYTE_ORDER_MARK));
	return must_realloc(text, size + 1, 1);
}
