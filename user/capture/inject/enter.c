/* Begins to record a running process. All that takes time is done before its threads are held. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "format/own_code.h"
#include "user/base/clock.h"
#include "user/capture/inject/injector.h"
#include "user/capture/inject/live_code.h"
#include "user/capture/inject/safe_point.h"
#include "user/capture/inject/sandbox.h"
#include "user/capture/keeper.h"

#define PATIENCE_NS (5 * NS_PER_SECOND)
#define NAP_NS (2 * NS_PER_MS)

#define RECORDED_ALREADY "another weft is recording it"
#define TOLD_TO_STOP "weft was told to stop before it could enter"
#define NOT_AS_IN_FILE \
	"its code differs from its files, as under a debugger, uprobes or a weft that started it"

/* A reason to let go and try again. */
static const char bad_moment[] = "its threads never all stand where its code can be changed";

/* The one hold in which it is all done. */
struct entry {
	struct injector *injector;
	struct injection *injection;
	struct hold hold;
	loaded_list modules;
	sandbox filters;
	ARRAY(struct plan_header *) linked_plans;
	ARRAY(struct live_patches) patches;
};

static struct live_patches patches_of(const struct loaded_module *loaded)
{
	const struct plan_header *plan = loaded->plan.bytes;

	return (struct live_patches){ .bias = loaded->bias,
				      .patches = plan ? plan_patches(plan) : NULL,
				      .count = plan ? plan->patch_count : 0,
				      .moves = &loaded->plan.moves };
}

static bool code_is_original(const struct tracee *tracee, const loaded_list *modules)
{
	array_for_each(loaded, modules) {
		struct live_patches patches = patches_of(loaded);

		if (!live_code_is_original(tracee, &patches))
			return false;
	}
	return true;
}

static void find_library(const struct injector *injector, struct injection *injection)
{
	injection->survey.library =
		library_find(&injector->library, &injection->tracee, &injection->residence);
}

const char *injection_prepare(struct injector *injector, struct injection *injection, pid_t pid)
{
	int error = tracee_open(&injection->tracee, pid);
	const char *obstacle =
		error ? tracee_explain(pid, error) : tracee_obstacle(&injection->tracee);

	if (obstacle)
		return obstacle;
	injection->survey.tracee = &injection->tracee;
	find_library(injector, injection);
	if (injection->survey.library &&
	    injector_is_recorded(&injection->tracee, &injection->residence))
		return RECORDED_ALREADY;
	obstacle = survey_take(&injection->survey, injector->server->catalog);
	return tracee_blame(&injection->tracee, obstacle);
}

void injection_free(struct injection *injection)
{
	survey_free(&injection->survey);
	tracee_close(&injection->tracee);
}

static const char *load_library(struct injector *injector, struct injection *injection)
{
	const struct survey *survey = &injection->survey;
	sandbox filters = { 0 };
	struct borrow borrow;
	struct hold hold;
	int error = safe_point_hold(&hold, survey, injector);
	const char *obstacle;

	if (error == -EBUSY)
		return "none of its threads was found where it can load a library, as outside "
		       "malloc and the loader; try again, or try --engine=uprobe";
	if (error == -EINTR)
		return TOLD_TO_STOP;
	if (error)
		return tracee_explain(injection->tracee.pid, error);
	obstacle = sandbox_read(&filters, &hold);
	if (!obstacle) {
		borrow_begin(&borrow, &hold, hold.threads.items, survey->signal_return);
		obstacle = library_load(&injector->library, &borrow, survey);
		error = borrow_end(&borrow);
	}
	injector_release(injector, &hold);
	sandbox_free(&filters);
	return error ? tracee_explain(injection->tracee.pid, error) : obstacle;
}

/* A stub of an earlier recording leads there, for a moment. In a system call it is no hook. */
static bool is_in_library(const struct entry *entry, const struct held_thread *thread)
{
	const uint64_t base = entry->injection->survey.library;
	resumption_list places = { 0 };
	bool is_inside = false;
	long call[7];

	hold_list_resumptions(&entry->hold, thread, &places);
	array_for_each(place, &places)
		if (place->slot ? !place->is_doubtful :
				  arch_thread_syscall(&thread->state, call) == ARCH_NO_SYSCALL)
			is_inside |= place->pc - base < entry->injector->library.image.end;
	array_free(&places);
	return is_inside;
}

/* The kernel's workers for io_uring count as threads, and run none of the program's code. */
static bool is_kernel_worker(const struct held_thread *thread)
{
	return !arch_thread_pc(&thread->state) && !arch_thread_sp(&thread->state);
}

static const char *check_threads(struct entry *entry)
{
	const struct tracee *tracee = &entry->injection->tracee;

	array_for_each(thread, &entry->hold.threads) {
		if (is_kernel_worker(thread))
			continue;
		if (!arch_thread_storage(&thread->state, tracee->memory))
			return "it has a thread that glibc did not make; try --engine=uprobe";
		if (is_in_library(entry, thread))
			return bad_moment;
	}
	return sandbox_read(&entry->filters, &entry->hold);
}

/* An order is laid out here, with the addresses that it will have there. */
struct parcel {
	ARRAY(uint64_t) words;
	uint64_t address;
};

static void *pack(struct parcel *parcel, const void *bytes, size_t size)
{
	size_t start = parcel->words.count;

	parcel->words.count += howmany(size, sizeof(uint64_t));
	array_reserve(&parcel->words, parcel->words.count + 1);
	if (bytes)
		memcpy(parcel->words.items + start, bytes, size);
	return (uint64_t *)parcel->address + start;
}

static void pack_modules(const struct entry *entry, struct parcel *parcel,
			 struct entry_order *order)
{
	const void *rows = NULL;

	order->modules = pack(parcel, NULL, 0);
	array_for_each(loaded, &entry->modules) {
		struct entering_module module = { (void *)loaded->map, .number = loaded->number };

		if (loaded->plan.size)
			module.plan = *(const struct plan_header *)loaded->plan.bytes;
		if (module.plan.capture_steps > order->row_steps) {
			rows = plan_code(loaded->plan.bytes) + module.plan.code_bytes;
			order->row_steps = module.plan.capture_steps;
		}
		pack(parcel, &module, sizeof(module));
		order->module_count++;
	}
	order->rows = pack(parcel, rows, order->row_steps * sizeof(*order->rows));
}

static void pack_threads(const struct entry *entry, struct parcel *parcel,
			 struct entry_order *order)
{
	struct sock_fprog *filters = must_calloc(entry->filters.count, sizeof(*filters));

	order->thread_pointers = pack(parcel, NULL, 0);
	array_for_each(thread, &entry->hold.threads) {
		uint64_t pointer = arch_thread_storage(&thread->state, entry->hold.tracee->memory);

		if (is_kernel_worker(thread))
			continue;
		pack(parcel, &pointer, sizeof(pointer));
		order->thread_count++;
	}
	array_for_each(filter, &entry->filters)
		filters[order->filter_count++] =
			(struct sock_fprog){ filter->len,
					     pack(parcel, filter->filter,
						  filter->len * sizeof(*filter->filter)) };
	order->filters = pack(parcel, filters, order->filter_count * sizeof(*filters));
	free(filters);
}

/* The order itself comes first. */
static void pack_order(const struct entry *entry, struct parcel *parcel, int pool_fd)
{
	const struct server *server = entry->injector->server;
	const struct survey *survey = &entry->injection->survey;
	struct entry_order order = {
		.error = ECANCELED,
		.pool_fd = pool_fd,
		.has_foreign_ids = procfs_is_in_other_namespace(survey->tracee->pid, "pid"),
		.layout = survey->layout,
		.vdso = survey->vdso,
		.page_bytes = getauxval(AT_PAGESZ),
		.features = { getauxval(AT_HWCAP), getauxval(AT_HWCAP2) },
	};

	snprintf(order.session, sizeof(order.session), "%s%0*x%0*x", server->name,
		 SESSION_NUMBER_DIGITS, server->secret, SESSION_NUMBER_DIGITS, 0);
	parcel->words.count = 0;
	pack(parcel, &order, sizeof(order));
	pack_modules(entry, parcel, &order);
	pack_threads(entry, parcel, &order);
	memcpy(parcel->words.items, &order, sizeof(order));
}

/* Returns 0 or a negative errno. */
static int deliver_order(struct entry *entry, struct borrow *borrow)
{
	const struct tracee *tracee = &entry->injection->tracee;
	int lent = keeper_lend_pool(entry->injector->server->pool_fd), error = EFAULT;
	struct parcel parcel = { 0 };
	long bytes, address, pool_fd;

	pack_order(entry, &parcel, -1); /* for its size */
	bytes = (long)(parcel.words.count * sizeof(uint64_t));
	address = borrow_syscall(borrow, SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1);
	pool_fd = address < 0 ? address : borrow_give_descriptor(borrow, lent, O_RDWR);
	if (pool_fd >= 0) {
		parcel.address = address;
		pack_order(entry, &parcel, (int)pool_fd);
		if (tracee_write(tracee, address, parcel.words.items, bytes))
			borrow_call(borrow, (uint64_t)entry->injection->residence.enter, address,
				    0);
		tracee_get(tracee, address + offsetof(struct entry_order, error), &error);
	}
	if (address >= 0)
		borrow_syscall(borrow, SYS_munmap, address, bytes);
	close(lent);
	array_free(&parcel.words);
	return pool_fd < 0 ? (int)pool_fd : -error;
}

/* Writes the trampolines, and behind them the list by which the patches can be taken back. */
static bool write_region(struct entry *entry, const struct loaded_module *loaded)
{
	const struct residence *residence = &entry->injection->residence;
	const struct tracee *tracee = &entry->injection->tracee;
	struct code_region *there = &residence->modules[loaded - entry->modules.items].trampolines;
	struct live_patches patches = patches_of(loaded);
	struct code_region region;
	struct plan_header *plan;

	if (!loaded->plan.size)
		return true;
	if (!tracee_get(tracee, there, &region))
		return false;
	plan = memcpy(must_realloc(NULL, loaded->plan.size, 1), loaded->plan.bytes,
		      loaded->plan.size);
	patches.patches = plan_patches(plan);
	patches.code = (uint64_t)region.start;
	plan_link(plan, (int32_t)(patches.code - loaded->bias), arch_remote_shift_distance);
	array_push(&entry->linked_plans, plan);
	array_push(&entry->patches, patches);
	entry->injection->patch_count += patches.count;
	return tracee_read(tracee, (uint64_t)residence->hooks, plan_code(plan),
			   PLAN_HOOKS * sizeof(*residence->hooks)) &&
	       tracee_write(tracee, patches.code, plan_code(plan), plan->code_bytes) &&
	       tracee_write(tracee, (uint64_t)region.patches, patches.patches,
			    patches.count * sizeof(*patches.patches)) &&
	       tracee_put(tracee, &there->patch_count, &patches.count);
}

static const char *start_library(struct entry *entry)
{
	static char text[128];
	const struct survey *survey = &entry->injection->survey;
	struct held_thread *thread = NULL;
	struct borrow borrow;
	int error;

	for (size_t at = 0; at < entry->hold.threads.count && !thread; at++)
		if (borrow_is_possible(&entry->hold, &entry->hold.threads.items[at]))
			thread = &entry->hold.threads.items[at];
	if (!thread)
		return bad_moment;
	borrow_begin(&borrow, &entry->hold, thread, entry->injection->tracee.library.signal_return);
	/* What it does for weft is not to be taken for the program's doing. */
	memcpy(borrow.idle_call, (const long[7]){ SYS_getpid, OWN_CODE_GREETING, 0, -1 },
	       sizeof(borrow.idle_call));
	borrow_make_syscall(&borrow, borrow.idle_call);
	error = deliver_order(entry, &borrow);
	array_for_each(loaded, &entry->modules)
		if (!error && !write_region(entry, loaded))
			error = -EIO;
	if (!error)
		borrow_call(&borrow, (uint64_t)entry->injection->residence.settle, 0, 0);
	borrow_syscall(&borrow, SYS_getpid, OWN_CODE_GREETING, (long)survey->library,
		       (long)entry->injector->library.image.end);
	error = borrow_end(&borrow) ?: error;
	snprintf(text, sizeof(text), "libweft.so cannot start in it: %s", strerror(-error));
	return error ? text : NULL;
}

static const char *enter_held(struct entry *entry)
{
	const struct injection *injection = entry->injection;
	const char *obstacle;

	if (injector_is_recorded(&injection->tracee, &injection->residence))
		return RECORDED_ALREADY;
	if (!survey_relist(&injection->survey, &entry->modules))
		return bad_moment;
	if (!code_is_original(&injection->tracee, &entry->modules))
		return NOT_AS_IN_FILE;
	obstacle = check_threads(entry) ?: start_library(entry);
	if (!obstacle && !live_code_apply(&entry->hold, entry->patches.items, entry->patches.count))
		return "the kernel does not let its code be written through /proc";
	return obstacle;
}

static void tell_of_unplanned(const struct entry *entry)
{
	array_for_each(loaded, &entry->modules) {
		char name[256] = "";

		if (loaded->module)
			continue;
		tracee_read(&entry->injection->tracee, loaded->name, name, sizeof(name) - 1);
		catalog_add_gap(
			entry->injector->server->catalog,
			"%s is not traced: it cannot be opened again, or was loaded just as "
			"weft attached",
			name);
	}
}

static const char *hold_and_enter(struct injector *injector, struct injection *injection)
{
	struct entry entry = { .injector = injector, .injection = injection };
	const char *obstacle = survey_take(&injection->survey, injector->server->catalog);
	int error = obstacle ? 0 : hold_all(&entry.hold, &injection->tracee);

	if (obstacle || error)
		return obstacle ?: tracee_explain(injection->tracee.pid, error);
	obstacle = enter_held(&entry);
	injector_release(injector, &entry.hold);
	if (!obstacle)
		tell_of_unplanned(&entry);
	array_for_each(plan, &entry.linked_plans)
		free(*plan);
	array_free(&entry.linked_plans);
	array_free(&entry.patches);
	array_free(&entry.modules);
	sandbox_free(&entry.filters);
	return obstacle;
}

const char *injection_enter(struct injector *injector, struct injection *injection)
{
	struct survey *survey = &injection->survey;
	const char *obstacle = NULL;
	uint64_t deadline_ns;

	/* A recorder that was killed has left its patches behind. */
	if (survey->library)
		obstacle = injector_leave(injector, injection->tracee.pid, false);
	obstacle = obstacle ?: survey_take(survey, injector->server->catalog);
	if (!obstacle && !code_is_original(&injection->tracee, &survey->modules))
		obstacle = NOT_AS_IN_FILE;
	if (!obstacle && !survey->library)
		obstacle = load_library(injector, injection);
	if (obstacle)
		return tracee_blame(&injection->tracee, obstacle);
	find_library(injector, injection);
	if (!survey->library)
		return tracee_explain(injection->tracee.pid, -ESRCH);
	array_for_each(loaded, &survey->modules) {
		struct live_patches patches = patches_of(loaded);

		live_code_warm(&injection->tracee, &patches);
	}
	deadline_ns = monotonic_ns() + PATIENCE_NS;
	while ((obstacle = hold_and_enter(injector, injection)) == bad_moment &&
	       monotonic_ns() < deadline_ns)
		if (!injector->nap(injector->context, NAP_NS))
			return TOLD_TO_STOP;
	return tracee_blame(&injection->tracee, obstacle);
}
