/* Reads task.txt and the sid-*.map files, and tells what lay at an address. */
#include "user/timeline/uftrace/sessions.h"

#include <string.h>
#include <sys/param.h>

#include "user/base/clock.h"
#include "user/base/sorted.h"

#define TASK_FILE "task.txt"

struct load {
	uint32_t tid;
	struct mapping mapping;
};

typedef ARRAY(struct load) load_list;

/* A line is a word and then fields, as in: TASK timestamp=1.000000002 tid=3 pid=3 */
static char *field(char *line, const char *key)
{
	char *found = strstr(line, key);

	return found ? found + strlen(key) : line + strlen(line);
}

static uint32_t id_field(char *line, const char *key)
{
	return strtoul(field(line, key), NULL, 10);
}

static uint64_t time_field(char *line)
{
	char *rest;
	uint64_t seconds = strtoull(field(line, " timestamp="), &rest, 10);

	return seconds * NS_PER_SECOND + (*rest == '.' ? strtoull(rest + 1, NULL, 10) : 0);
}

/* A path is the last field. Its closing quote is cut off the line. */
static char *path_field(char *line, const char *key)
{
	char *path = field(line, key);
	char *quote = strrchr(path, '"');

	if (quote)
		*quote = '\0';
	return path;
}

static struct space *add_space(struct sessions *sessions, char *line)
{
	struct space *space = must_calloc(1, sizeof(*space));

	space->pid = id_field(line, " pid=");
	space->start_ns = time_field(line);
	array_push(&sessions->spaces, space);
	return space;
}

static void add_thread(struct sessions *sessions, char *line, const char *tid_key)
{
	array_push(&sessions->threads, (struct listed_thread){ .tid = id_field(line, tid_key),
							       .pid = id_field(line, " pid="),
							       .start_ns = time_field(line) });
}

static bool read_line(struct sessions *sessions, load_list *loads, char *line)
{
	if (after("SESS ", line)) {
		struct space *space = add_space(sessions, line);
		const char *id = field(line, " sid=");

		space->session = must_format("%.*s", (int)strspn(id, "0123456789abcdef"), id);
		space->program = must_strdup(path_field(line, " exename=\""));
	} else if (after("FORK ", line)) {
		add_space(sessions, line)->parent_pid = id_field(line, " ppid=");
		add_thread(sessions, line, " pid=");
	} else if (after("TASK ", line)) {
		add_thread(sessions, line, " tid=");
	} else if (after("DLOP ", line)) {
		struct load load = { .tid = id_field(line, " tid=") };

		load.mapping.start = strtoull(field(line, " base="), NULL, 16);
		load.mapping.since_ns = time_field(line);
		load.mapping.module =
			modules_get(sessions->modules, path_field(line, " libname=\""), "");
		array_push(loads, load);
	} else {
		return false;
	}
	return true;
}

static int compare_spaces(const void *left, const void *right)
{
	const struct space *a = *(struct space *const *)left, *b = *(struct space *const *)right;

	return ORDER(a->pid, b->pid) ?: ORDER(a->start_ns, b->start_ns);
}

static int compare_threads(const void *left, const void *right)
{
	const struct listed_thread *a = left, *b = right;

	return ORDER(a->tid, b->tid) ?: ORDER(a->start_ns, b->start_ns);
}

/* A thread is listed again after each exec. */
static void drop_repeated_threads(struct sessions *sessions)
{
	size_t kept = 0;

	array_for_each(thread, &sessions->threads)
		if (!kept || sessions->threads.items[kept - 1].tid != thread->tid)
			sessions->threads.items[kept++] = *thread;
	sessions->threads.count = kept;
}

static void link_spaces(struct sessions *sessions)
{
	for (size_t i = 1; i < sessions->spaces.count; i++)
		if (sessions->spaces.items[i - 1]->pid == sessions->spaces.items[i]->pid)
			sessions->spaces.items[i - 1]->next = sessions->spaces.items[i];
	array_for_each(each, &sessions->spaces) {
		struct space *space = *each;
		struct space *parent = sessions_space(sessions, space->parent_pid, space->start_ns);

		/* That a parent is older keeps a damaged file from making a circle. */
		if (!space->session && parent && parent->start_ns < space->start_ns)
			space->parent = parent;
	}
}

static void place_load(struct sessions *sessions, const struct load *load)
{
	size_t at = array_count_below(&sessions->threads, tid, load->tid);
	bool listed = at < sessions->threads.count && sessions->threads.items[at].tid == load->tid;
	struct space *space =
		sessions_space(sessions, listed ? sessions->threads.items[at].pid : load->tid,
			       load->mapping.since_ns);

	if (space)
		array_push(&space->mappings, load->mapping);
}

void sessions_read(struct sessions *sessions)
{
	struct folder *folder = sessions->modules->folder;
	struct lines lines = lines_open(folder, TASK_FILE);
	load_list loads = { 0 };

	if (!lines.file)
		folder_damaged(folder, TASK_FILE, "is missing");
	for (char *line; (line = lines_next(&lines));)
		if (!read_line(sessions, &loads, line))
			folder_damaged(folder, TASK_FILE, "has a line of no known kind");
	lines_close(&lines);
	array_sort(&sessions->spaces, compare_spaces);
	array_sort(&sessions->threads, compare_threads);
	drop_repeated_threads(sessions);
	link_spaces(sessions);
	array_for_each(load, &loads)
		place_load(sessions, load);
	array_free(&loads);
}

void sessions_free(struct sessions *sessions)
{
	array_for_each(space, &sessions->spaces) {
		free((*space)->program);
		free((*space)->session);
		array_free(&(*space)->mappings);
		free(*space);
	}
	array_free(&sessions->spaces);
	array_free(&sessions->threads);
}

struct space *sessions_space(const struct sessions *sessions, uint32_t pid, uint64_t time_ns)
{
	struct space *const *spaces = sessions->spaces.items;
	size_t at = 0;

	for (size_t end = sessions->spaces.count; at < end;) {
		size_t middle = (at + end) / 2;

		if (spaces[middle]->pid < pid)
			at = middle + 1;
		else
			end = middle;
	}
	if (at == sessions->spaces.count || spaces[at]->pid != pid)
		return NULL;
	while (spaces[at]->next && spaces[at]->next->start_ns <= time_ns)
		at++;
	return spaces[at];
}

const char *space_program(const struct space *space)
{
	while (space && !space->program)
		space = space->parent;
	return space ? space->program : "";
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH [build-id:HEX] */
static void read_mapping(struct sessions *sessions, struct space *space, char *line)
{
	static const char id_key[] = " build-id:";
	char *path = strchr(line, '/'), *id = strstr(line, id_key), *rest;
	struct mapping mapping = { .start = strtoull(line, &rest, 16) };

	if (!path || *rest != '-')
		return;
	if (id)
		*id = '\0';
	mapping.end = strtoull(rest + 1, NULL, 16);
	mapping.module = modules_get(sessions->modules, path, id ? id + strlen(id_key) : "");
	array_push(&space->mappings, mapping);
}

static void read_maps(struct sessions *sessions, struct space *space)
{
	char *name = must_format("sid-%s.map", space->session);
	struct lines lines = lines_open(sessions->modules->folder, name);

	space->maps_read = true;
	if (!lines.file)
		folder_damaged(lines.folder, name, "is missing");
	for (char *line; (line = lines_next(&lines));)
		read_mapping(sessions, space, line);
	lines_close(&lines);
	free(name);
}

static bool covers(struct sessions *sessions, const struct mapping *mapping, uint64_t address)
{
	if (address < mapping->start)
		return false;
	if (mapping->end)
		return address < mapping->end;
	modules_load(sessions->modules, mapping->module);
	return address - mapping->start < mapping->module->end;
}

/* The latest mapping that covers @address by @time_ns. A later one lowers @until_ns. */
static const struct mapping *find_mapping(struct sessions *sessions, struct space *space,
					  uint64_t address, uint64_t time_ns, uint64_t *until_ns)
{
	const struct mapping *found = NULL;

	if (space->session && !space->maps_read)
		read_maps(sessions, space);
	array_for_each(mapping, &space->mappings) {
		if (!covers(sessions, mapping, address))
			continue;
		if (mapping->since_ns > time_ns)
			*until_ns = MIN(*until_ns, mapping->since_ns);
		else if (!found || mapping->since_ns >= found->since_ns)
			found = mapping;
	}
	return found;
}

struct place sessions_locate(struct sessions *sessions, struct space *space, uint64_t address,
			     uint64_t time_ns)
{
	struct place place = { .offset = address, .until_ns = UINT64_MAX };
	const struct mapping *found;
	uint64_t in_parent_ns = UINT64_MAX;

	if (!space)
		return place;
	found = find_mapping(sessions, space, address, time_ns, &place.until_ns);
	for (; !found && space->parent; space = space->parent)
		found = find_mapping(sessions, space->parent, address, space->start_ns,
				     &in_parent_ns);
	if (found) {
		place.module = found->module;
		place.from_ns = found->since_ns;
		if (sessions->relative_symbols || !found->end)
			place.offset -= found->start;
	}
	return place;
}

const struct code_symbol *sessions_target(struct sessions *sessions, const struct space *space,
					  const struct code_symbol *entry)
{
	const struct code_symbol *found = NULL;

	for (; space; space = space->parent) {
		array_for_each(mapping, &space->mappings) {
			/* uftrace's own library stands in for some functions. */
			if (mapping->module != entry->module &&
			    !after("libmcount", basename(mapping->module->path)))
				found = modules_export(sessions->modules, mapping->module,
						       entry->name);
			if (found)
				return found;
		}
	}
	return NULL;
}
