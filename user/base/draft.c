/* Names new files without ever replacing one. */
#include "user/base/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/base/memory.h"
#include "user/base/message.h"
#include "user/base/temporary.h"

char *numbered_name(const char *stem, unsigned number)
{
	return number ? must_format("%s.%u", stem, number) : must_strdup(stem);
}

/* Takes over @stem. */
static bool try_at(struct draft *draft, char *stem)
{
	char *path = must_format("%s.XXXXXX", stem);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0) {
		*draft = (struct draft){ fd, path, stem };
		return true;
	}
	free(path);
	free(stem);
	return false;
}

bool draft_create(struct draft *draft, const char *stem)
{
	if (try_at(draft, must_strdup(stem)) ||
	    try_at(draft, must_format("%s/%s", temporary_folder(), basename(stem))))
		return true;
	say("cannot create a file beside %s or in %s: %s; set TMPDIR to another folder", stem,
	    temporary_folder(), strerror(errno));
	return false;
}

/* NFS has links, but no such rename. */
int rename_unless_taken(const char *from, const char *to)
{
	int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);

	return result && errno == EINVAL ? link(from, to) || unlink(from) : result;
}

/* If no rename works, it stays where it is. */
void draft_keep(struct draft *draft, unsigned *number)
{
	for (int error = EEXIST; error == EEXIST;) {
		char *name = numbered_name(draft->stem, (*number)++);

		error = rename_unless_taken(draft->path, name) ? errno : 0;
		free(error ? name : draft->path);
		if (!error)
			draft->path = name;
	}
}

void draft_close(struct draft *draft)
{
	if (draft->fd >= 0)
		close(draft->fd);
	free(draft->path);
	free(draft->stem);
	*draft = (struct draft){ .fd = -1 };
}
