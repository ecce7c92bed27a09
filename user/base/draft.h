/* A file that is being written under a passing name, and can take one that no other file has. */
#pragma once

#include <stdbool.h>

struct draft {
	int fd;
	char *path; /* where it is now */
	char *stem; /* what it would like to be called */
};

/* Makes it beside @stem, or else in the temporary folder. Says why it cannot. */
bool draft_create(struct draft *draft, const char *stem);

/* Renames it to its stem with the first free number from *@number on, which then moves on. */
void draft_keep(struct draft *draft, unsigned *number);

/* Closes and frees it. */
void draft_close(struct draft *draft);

/* STEM.NUMBER, or for 0 the stem itself. */
char *numbered_name(const char *stem, unsigned number);

/* As rename(), but fails with EEXIST where that would replace a file. */
int rename_unless_taken(const char *from, const char *to);
