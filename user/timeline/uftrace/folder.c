/* Opens the files of a uftrace folder, and gathers what is wrong with them. */
#include "user/timeline/uftrace/folder.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int folder_open(const struct folder *folder, const char *name)
{
	struct stat about;

	if (fstatat(folder->fd, name, &about, 0) || !S_ISREG(about.st_mode))
		return -1;
	return openat(folder->fd, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

FILE *folder_open_text(const struct folder *folder, const char *name)
{
	int fd = folder_open(folder, name);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

struct lines lines_open(struct folder *folder, const char *name)
{
	return (struct lines){ .folder = folder,
			       .name = name,
			       .file = folder_open_text(folder, name) };
}

char *lines_next(struct lines *lines)
{
	ssize_t length = lines->file ? getline(&lines->line, &lines->capacity, lines->file) : 0;

	if (length <= 0)
		return NULL;
	if (lines->line[length - 1] != '\n') {
		folder_damaged(lines->folder, lines->name, "is cut short");
		return NULL;
	}
	lines->line[length - 1] = '\0';
	return lines->line;
}

void lines_close(struct lines *lines)
{
	if (lines->file)
		fclose(lines->file);
	free(lines->line);
}

char *after(const char *prefix, char *line)
{
	size_t length = strlen(prefix);

	return strncmp(line, prefix, length) ? NULL : line + length;
}

void folder_damaged(struct folder *folder, const char *name, const char *is)
{
	if (!folder->damage_count++)
		folder->first_damage = must_format("%s %s", name, is);
}

void folder_lacks(struct folder *folder, const char *sentence)
{
	array_for_each(said, &folder->lacks)
		if (*said == sentence)
			return;
	array_push(&folder->lacks, sentence);
}

void folder_finish(struct folder *folder)
{
	if (folder->damage_count) {
		char *text =
			must_format("uftrace's folder is damaged: %s%s; what is whole is shown",
				    folder->first_damage,
				    folder->damage_count > 1 ? ", and there is more" : "");

		trace_writer_add_gap(folder->writer, text);
		free(text);
	}
	array_for_each(sentence, &folder->lacks)
		trace_writer_add_gap(folder->writer, *sentence);
	free(folder->first_damage);
	array_free(&folder->lacks);
}
