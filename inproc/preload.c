/*
 * LD_PRELOAD is often exported, and so reaches shells, make, editors and weft itself. Only a
 * program that was built with hooks, or is asked for by name, gets a recorder.
 */
#include "inproc/preload.h"

#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "inproc/bytes.h"
#include "inproc/errand.h"
#include "inproc/exec.h"
#include "inproc/system.h"

#define FIRST_FREE_FD 3
#define NUMBER_BYTES 32
#define ANSWER_BYTES (PRELOADED_STEP_BYTES + SESSION_NAME_DIGITS + 2 * SESSION_NUMBER_DIGITS)

static const char *const hooks[] = { "__cyg_profile_func_enter", "mcount", "_mcount", "__fentry__",
				     NULL };

/* From the library's folder. */
static const char *const recorders[] = { "weft", "../../bin/weft", "../bin/weft", NULL };

/* The program may write over its environment. */
static char config[PATH_MAX];
static bool is_passed_over;

static bool is_same(const char *left, const char *right)
{
	const char *rest = text_after(left, right);

	return rest && !*rest;
}

/* In any letter case, as the words of the file. */
static bool says_false(const char *value)
{
	for (const char *letter = "false"; *letter; letter++)
		if ((*value++ | ('a' - 'A')) != *letter)
			return false;
	return !*value;
}

static const char *value_of(char **environment, const char *prefix)
{
	char **entry = find_variable(environment, prefix);

	return entry ? text_after(*entry, prefix) : "";
}

static const char *file_name(const char *path)
{
	for (const char *at = path; *at; at++)
		if (*at == '/')
			path = at + 1;
	return path;
}

static void complain(const char *text)
{
	sys(SYS_write, STDERR_FILENO, (long)text, strlen(text));
}

static const char *own_path(void)
{
	const struct link_map *map = _r_debug.r_map;

	while (map && map->l_ld != _DYNAMIC)
		map = map->l_next;
	return map ? map->l_name : "";
}

static bool is_preloaded(char **environment)
{
	const char *name = file_name(own_path());

	for (const char *at = value_of(environment, PRELOAD_VARIABLE); *at && *name; at++) {
		const char *rest = text_after(at, name);

		if (rest && (!*rest || *rest == ':' || *rest == ' '))
			return true;
	}
	return false;
}

bool preload_is_inherited(char **environment)
{
	/* An image that came by descriptor knows the library under that name alone. */
	return (is_preloaded(environment) || text_after(own_path(), PRELOAD_BY_DESCRIPTOR)) &&
	       is_same(value_of(environment, CONFIG_VARIABLE "="), config);
}

static uintptr_t dynamic_value(const struct link_map *map, long tag)
{
	for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* The loader has relocated the dynamic section, unless that is read-only. */
static const void *dynamic_table(const struct link_map *map, long tag)
{
	uintptr_t address = dynamic_value(map, tag);

	return (const void *)(address < map->l_addr ? address + map->l_addr : address);
}

static bool binds_hook(const struct link_map *map, long table_tag, long size_tag, size_t first)
{
	const ElfW(Rela) *relocations = dynamic_table(map, table_tag);
	const ElfW(Sym) *symbols = dynamic_table(map, DT_SYMTAB);
	const char *names = dynamic_table(map, DT_STRTAB);
	size_t count = dynamic_value(map, size_tag) / sizeof(*relocations);

	for (size_t at = first; at < count; at++) {
		const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[at].r_info)];

		for (const char *const *hook = hooks; *hook && symbol->st_shndx == SHN_UNDEF;
		     hook++)
			if (is_same(names + symbol->st_name, *hook))
				return true;
	}
	return false;
}

static bool has_hooks(void)
{
	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
		if (binds_hook(map, DT_JMPREL, DT_PLTRELSZ, 0) ||
		    binds_hook(map, DT_RELA, DT_RELASZ, dynamic_value(map, DT_RELACOUNT)))
			return true;
	return false;
}

/* Through any links, since the command lies near the file itself. */
static void find_library(char path[PATH_MAX])
{
	long fd = sys(SYS_openat, AT_FDCWD, (long)own_path(), O_PATH | O_CLOEXEC);
	char link[2 * NUMBER_BYTES];
	long length;

	put_number(put_text(link, PRELOAD_BY_DESCRIPTOR), fd, 10, 1);
	length = sys(SYS_readlinkat, AT_FDCWD, (long)link, (long)path, PATH_MAX - 1);
	path[length < 0 ? 0 : length] = '\0';
	sys(SYS_close, fd);
}

/* Returns if there is none. This is a copy of the program, so it may spoil @environment. */
static void become_recorder(long program, const int channel[2], char **environment)
{
	char library[PATH_MAX], command[PATH_MAX + NUMBER_BYTES], pid[NUMBER_BYTES],
		fd[NUMBER_BYTES];
	const char *words[] = { "weft", PRELOADED_OPTION, pid, fd, library, NULL };
	char **preload;

	sys(SYS_setsid);
	put_number(pid, program, 10, 1);
	put_number(fd, sys(SYS_fcntl, channel[1], F_DUPFD, FIRST_FREE_FD), 10, 1);
	while ((preload = find_variable(environment, PRELOAD_VARIABLE)))
		*preload = "_=weft";
	find_library(library);
	put_text(command, library);
	for (const char *const *name = recorders; *name && *library; name++) {
		put_text(command + (file_name(library) - library), *name);
		sys(SYS_execve, (long)command, (long)words, (long)environment);
	}
	complain("weft: cannot run the command weft, which belongs beside libweft.so, or in "
		 "../bin or ../../bin from it\n");
}

/*
 * The child in the middle sends no signal when it ends, so no ordinary wait sees it. It leaves the
 * recorder an orphan; but it stays if it is the program that would adopt one.
 */
static void spawn_recorder(const int channel[2], char **environment)
{
	long program = sys(SYS_getpid), middle, recorder;
	int adopts = program == 1;

	if (!adopts)
		sys(SYS_prctl, PR_GET_CHILD_SUBREAPER, (long)&adopts);
	middle = sys(SYS_clone, 0);
	if (middle > 0 && !adopts)
		sys(SYS_wait4, middle, 0, __WALL);
	if (middle)
		return;
	sys(SYS_setsid);
	recorder = sys(SYS_clone, SIGCHLD);
	if (!recorder)
		become_recorder(program, channel, environment);
	if (recorder > 0 && adopts) {
		sys(SYS_close, channel[1]);
		sys(SYS_close_range, 0, UINT32_MAX);
		sys(SYS_wait4, recorder, 0, __WALL);
	}
	sys(SYS_exit_group, 0);
}

static const char *start_recorder(char **environment)
{
	static char answer[ANSWER_BYTES + 1];
	int channel[2] = { -1, -1 };
	long size = 0, more;

	if (!sys(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, (long)channel))
		spawn_recorder(channel, environment);
	sys(SYS_close, channel[1]);
	do {
		more = sys(SYS_read, channel[0], (long)(answer + size), ANSWER_BYTES - size);
		size += more > 0 ? more : 0;
	} while (size < ANSWER_BYTES && (more > 0 || more == -EINTR));
	sys(SYS_close, channel[0]);
	if (size == ANSWER_BYTES)
		return answer + PRELOADED_STEP_BYTES;
	if (size && size < PRELOADED_STEP_BYTES)
		sys(SYS_exit_group, 1); /* weft has said what is wrong */
	complain("weft: the recorder has not started, so the program runs untraced\n");
	return NULL;
}

const char *preload_start(const char *session, char **arguments, char **environment)
{
	const char *wanted = value_of(environment, PROGRAM_VARIABLE "=");
	const char *path = value_of(environment, CONFIG_VARIABLE "=");

	if (strlen(path) < sizeof(config))
		put_text(config, path);
	if (session || !is_preloaded(environment) || says_false(path))
		return session;
	if ((*wanted && *arguments && is_same(file_name(*arguments), file_name(wanted))) ||
	    has_hooks())
		return start_recorder(environment);
	is_passed_over = true;
	return NULL;
}

void preload_miss_call(void)
{
	if (is_passed_over && __atomic_exchange_n(&is_passed_over, false, __ATOMIC_RELAXED))
		complain("weft: a library with hooks is not traced, as the program had none when "
			 "it started; set " PROGRAM_VARIABLE " to the program's name\n");
}
