/* A folder that uftrace wrote, while it is read: its files, and what is found to be wrong. */
#pragma once

#include <stdio.h>

#include "format/writer.h"
#include "user/base/memory.h"

struct folder {
	int fd;
	struct trace_writer *writer;
	char *first_damage;
	size_t damage_count;
	ARRAY(const char *) lacks;
};

/* Only regular files are opened. These give -1 and NULL on failure. */
int folder_open(const struct folder *folder, const char *name);
FILE *folder_open_text(const struct folder *folder, const char *name);

/* The lines of a text file. One with no newline was cut short, and is reported as damage. */
struct lines {
	struct folder *folder;
	const char *name;
	FILE *file; /* NULL if there is no such file */
	char *line;
	size_t capacity;
};

struct lines lines_open(struct folder *folder, const char *name);
char *lines_next(struct lines *lines);
void lines_close(struct lines *lines);

/* What follows @prefix in @line, or NULL if it does not start so. */
char *after(const char *prefix, char *line);

/* Notes that the file @name @is, as in "is cut short". All damage makes one gap of the trace. */
void folder_damaged(struct folder *folder, const char *name, const char *is);

/* Notes something that a sound folder lacks. The same constant @sentence is said once. */
void folder_lacks(struct folder *folder, const char *sentence);

/* Hands the notes to the writer, and frees them. */
void folder_finish(struct folder *folder);
