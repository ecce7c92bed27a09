/* Keeps a process's probes in step with the modules that it has mapped. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/base/clock.h"
#include "user/capture/uprobe/state.h"
#include "user/plan/annotated.h"
#include "user/plan/names.h"
#include "user/symbols/table.h"

/* The loader calls it, for debuggers, before and after it changes the list of modules. */
#define LOADER_BREAKPOINT "_dl_debug_state"

#define BINDING_NS (20 * NS_PER_MS)

/* One look at a process. */
struct survey {
	struct uprobe_engine *engine;
	struct followed_process *process;
	pid_t tid;
};

/* The file by a path that the kernel can follow, whatever has become of its name. */
struct open_file {
	int fd;
	char path[32];
};

static bool open_file(const struct survey *survey, const struct mapped_file *file,
		      struct open_file *opened)
{
	opened->fd = mappings_open(survey->tid, &file->mapping);
	snprintf(opened->path, sizeof(opened->path), "/proc/self/fd/%d", opened->fd);
	if (opened->fd == -EACCES || opened->fd == -EPERM || opened->fd == -EMFILE ||
	    (opened->fd < 0 && survey->process->is_held && opened->fd != -ESTALE))
		catalog_add_gap(survey->engine->catalog,
				"a file that process %u has mapped is not traced: %s",
				survey->process->pid, strerror(-opened->fd));
	return opened->fd >= 0;
}

static uint64_t exported_address(const struct module *module, const char *name)
{
	struct dynamic_symbol symbol;

	return dynamic_find(module_dynamic(module), name, NULL, &symbol) ? symbol.address : 0;
}

static uint64_t bias_of(const struct mapped_file *file)
{
	array_for_each(segment, &module_image(file->module)->segments)
		if (segment->p_flags & PF_X)
			return file->mapping.start - file->mapping.offset -
			       (segment->p_vaddr - segment->p_offset);
	return 0;
}

/* A static program may have a loader of its own in it. */
static void watch_loader(const struct survey *survey, struct mapped_file *file, const char *path)
{
	const struct image *image = module_image(file->module);
	uint64_t address = exported_address(file->module, LOADER_BREAKPOINT);
	uint64_t state = address ? exported_address(file->module, "_r_debug") : 0;

	if (!address && !image->interpreter.p_filesz &&
	    !*dynamic_soname(module_dynamic(file->module)))
		address = elf_find_function(image->elf, LOADER_BREAKPOINT);
	if (address)
		bind_loader(survey->engine, survey->process, file, path, address);
	if (state && file->links.count)
		survey->process->loader_state = file->bias + state;
}

static void add_file(const struct survey *survey, const struct mapping *mapping)
{
	struct mapped_file file = { .mapping = *mapping, .is_present = true };
	struct module_cache *cache;
	struct open_file opened;

	if (open_file(survey, &file, &opened)) {
		catalog_lock(survey->engine->catalog, &cache);
		file.module = module_cache_open(cache, fcntl(opened.fd, F_DUPFD_CLOEXEC, 0));
		catalog_unlock(survey->engine->catalog);
		file.bias = file.module ? bias_of(&file) : 0;
		if (file.module && !survey->engine->fill_in &&
		    image_is_native(module_image(file.module)))
			watch_loader(survey, &file, opened.path);
		close(opened.fd);
	}
	array_push(&survey->process->files, file);
}

static void forget_absent_files(const struct survey *survey)
{
	struct followed_process *process = survey->process;
	size_t kept = 0;

	array_for_each(file, &process->files) {
		if (file->is_present)
			process->files.items[kept++] = *file;
		else
			unbind(survey->engine, file);
	}
	process->files.count = kept;
}

/* Files stay in the order in which they were loaded, since the loader maps downwards. */
static void list_files(const struct survey *survey)
{
	mapping_list mappings = { 0 };
	int error = mappings_list_code(survey->tid, &mappings);

	if (error == -EACCES || error == -EPERM)
		catalog_add_gap(survey->engine->catalog,
				"process %u is not traced: reading its maps needs CAP_SYS_PTRACE",
				survey->process->pid);
	if (!mappings.count)
		return;
	array_for_each(file, &survey->process->files)
		file->is_present = false;
	array_for_each(mapping, &mappings) {
		bool is_known = false;

		array_for_each(file, &survey->process->files) {
			if (!mappings_share_file(&file->mapping, mapping))
				continue;
			file->mapping = *mapping;
			file->bias = file->module ? bias_of(file) : 0;
			file->is_present = is_known = true;
		}
		if (!is_known)
			add_file(survey, mapping);
	}
	forget_absent_files(survey);
	array_free(&mappings);
}

/* Until then, imports cannot be bound to the libraries that define them. */
static bool loader_has_started_up(const struct survey *survey)
{
	uint64_t address = survey->process->loader_state;
	struct r_debug state;

	return !address || !mappings_read(survey->tid, address, &state, sizeof(state)) ||
	       (state.r_version && state.r_state == RT_CONSISTENT);
}

static void put_executable_first(const struct survey *survey)
{
	struct mapped_file *files = survey->process->files.items;
	char *path = must_format("/proc/%d/exe", survey->tid);
	struct stat about = { 0 };

	stat(path, &about);
	free(path);
	for (size_t at = survey->process->files.count; at--;) {
		struct mapped_file file = files[at];

		if (file.mapping.inode != about.st_ino)
			continue;
		memmove(files + 1, files, at * sizeof(*files));
		files[0] = file;
		return;
	}
}

/* A process has one ptracer, so one that may need its own is not held. */
static bool needs_ptrace(const struct module *executable)
{
	static const char *const names[] = { "ptrace", "__asan_init", "__lsan_init", NULL };
	const struct dynamic *dynamic = module_dynamic(executable);
	struct dynamic_symbol symbol;

	for (uint32_t index = 0, count = dynamic_symbol_count(dynamic); index < count; index++)
		if (dynamic_symbol(dynamic, index, &symbol) && name_is_among(symbol.name, names))
			return true;
	return false;
}

/* Returns whether it has probes. */
static bool bind_file(const struct survey *survey, struct mapped_file *file,
		      const struct uprobe_plan *plan)
{
	struct open_file opened;

	file->is_bound = true;
	if (!plan || !plan->steps.count || !open_file(survey, file, &opened))
		return false;
	bind_plan(survey->engine, survey->process, file, opened.path, plan);
	close(opened.fd);
	return true;
}

/* After a plan that has taken until @pause_ns, a round comes first: it may show that probes would
 * harm. */
static void plan_file(const struct survey *survey, struct mapped_file *file,
		      struct module *const *loaded, size_t count, size_t index, uint64_t pause_ns)
{
	struct catalog *catalog = survey->engine->catalog;
	struct module_cache *cache;
	const struct uprobe_plan *plan =
		planner_uprobes(catalog_lock(catalog, &cache), loaded, count, index);

	catalog_unlock(catalog);
	if (plan && !file->is_planned && monotonic_ns() > pause_ns) {
		newcomers_expect(survey->process, plan);
		file->is_planned = survey->process->has_more_files = true;
		return;
	}
	if (annotated_find(module_image(file->module)).count)
		catalog_add_gap(catalog,
				"the scopes, marks, counters and switches in %s are left out: "
				"weft.h needs --engine=inproc",
				module_path(file->module));
	if (bind_file(survey, file, plan) && survey->process->is_settled &&
	    !survey->process->is_held)
		catalog_add_gap(catalog,
				"%s got its probes a moment after it was loaded: its first calls "
				"may be missing",
				module_path(file->module));
}

static void bind_fill_ins(const struct survey *survey)
{
	array_for_each(file, &survey->process->files)
		array_for_each(plan, &survey->process->fill_ins)
			if (!file->is_bound && file->module == (*plan)->module)
				bind_file(survey, file, *plan);
}

/* A process that runs meanwhile gets a part in each round, so that its hits and budget are seen to.
 */
static void bind_files(const struct survey *survey)
{
	struct followed_process *process = survey->process;
	const uint64_t pause_ns = process->is_held ? UINT64_MAX : monotonic_ns() + BINDING_NS;
	ARRAY(struct module *) loaded = { 0 };
	size_t index = 0;

	if (!process->files.count || !process->files.items->module)
		return;
	array_for_each(file, &process->files)
		if (file->module)
			array_push(&loaded, file->module);
	array_for_each(file, &process->files) {
		const bool is_due = file->module && !file->is_bound;

		process->has_more_files |= is_due && monotonic_ns() > pause_ns;
		if (is_due && !process->has_more_files)
			plan_file(survey, file, loaded.items, loaded.count, index, pause_ns);
		index += file->module != NULL;
	}
	array_free(&loaded);
	if (process->has_more_files) {
		process_mark_stale(survey->engine, process, (uint32_t)survey->tid);
		return;
	}
	if (!process->is_settled && process->is_held &&
	    needs_ptrace(process->files.items->module)) {
		process->is_held = false;
		engine_tell_following(survey->engine, process);
	}
	if (!process->is_settled)
		newcomer_settle(survey->engine, process);
	process->is_settled = true;
}

void modules_refresh(struct uprobe_engine *engine, struct followed_process *process)
{
	struct survey survey = { engine, process, (pid_t)process->stale_tid };

	if (!process->stale_tid)
		return;
	process->stale_tid = process->layout = 0;
	process->has_more_files = false;
	if (tgkill((pid_t)process->pid, survey.tid, 0) && errno == ESRCH)
		survey.tid = (pid_t)process->pid;
	list_files(&survey);
	if (engine->fill_in) {
		bind_fill_ins(&survey);
		return;
	}
	if (!process->is_settled) {
		/* The loader's probe tells when it has. Unless it is held, it has been going on. */
		if (!loader_has_started_up(&survey))
			return;
		if (!process->is_held)
			list_files(&survey);
		put_executable_first(&survey);
	}
	bind_files(&survey);
}

void modules_relink(struct uprobe_engine *engine, struct followed_process *process)
{
	struct survey survey = { engine, process, (pid_t)process->pid };
	struct open_file opened;

	array_for_each(file, &process->files) {
		if (!file->shares.count)
			continue;
		if (open_file(&survey, file, &opened)) {
			rebind(engine, file, opened.path);
			close(opened.fd);
		} else if (!kill(survey.tid, 0) || errno != ESRCH) {
			catalog_add_gap(engine->catalog,
					"%s lost its probes in process %u, as --budget could not "
					"open it again",
					module_path(file->module), process->pid);
			unbind(engine, file);
		}
	}
}

void modules_release(struct uprobe_engine *engine, struct followed_process *process)
{
	array_for_each(file, &process->files)
		unbind(engine, file);
	array_for_each(binding, &process->bindings) {
		engine->bindings.items[(*binding)->number] = NULL;
		array_free(&(*binding)->probes);
		array_free(&(*binding)->links);
		free(*binding);
	}
	array_free(&process->files);
	array_free(&process->bindings);
	array_free(&process->fill_ins);
}
