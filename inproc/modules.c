/* Follows the loader's list of modules, and has each new one planned and patched. */
#include "inproc/modules.h"

#include <fcntl.h>
#include <link.h>

#include "inproc/bytes.h"
#include "inproc/callers.h"
#include "inproc/errand.h"
#include "inproc/gate.h"
#include "inproc/pool.h"
#include "inproc/process.h"
#include "inproc/system.h"

uint32_t current_layout;

/* In the loader's order. */
static struct known_module known[REQUEST_MODULE_LIMIT];
static size_t known_count;

/* For good: a module that was refused may be running, and cannot be told from a new one. */
static bool has_refused;

static const char *program_path, *program_link;
static uintptr_t vdso_address;

void modules_start(const char *program, bool by_loader, uintptr_t vdso)
{
	program_path = program;
	program_link = by_loader ? program : "/proc/self/exe";
	vdso_address = vdso;
	modules_update();
}

static void settle(void)
{
	for (size_t at = 0; at < known_count; at++)
		patch_learn(&known[at].trampolines);
}

void modules_expose(struct residence *residence)
{
	residence->settle = settle;
	residence->modules = known;
	residence->module_count = &known_count;
}

int modules_adopt(const struct entry_order *order)
{
	int error = 0;

	for (; known_count; known_count--)
		patch_retire(&known[known_count - 1].trampolines);
	for (; known_count < order->module_count && !error; known_count++) {
		const struct entering_module *module = &order->modules[known_count];

		known[known_count] = (struct known_module){ module->map, .number = module->number };
		if (module->plan.code_bytes)
			error = patch_place(&module->plan, module->map->l_addr,
					    &known[known_count].trampolines);
		known[known_count].trampolines.patch_count = 0; /* until they are written */
	}
	program_path = program_link = "/proc/self/exe";
	vdso_address = order->vdso;
	current_layout = order->layout;
	gate_update();
	return error;
}

/* The symbol _r_debug may be the executable's copy, which the loader does not keep current. */
static const struct r_debug_extended *first_namespace(void)
{
	for (const ElfW(Dyn) *entry = _r_debug.r_map->l_ld; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return (const struct r_debug_extended *)entry->d_un.d_ptr;
	return (const struct r_debug_extended *)&_r_debug;
}

static const struct r_debug_extended *next_namespace(const struct r_debug_extended *space)
{
	return space->base.r_version >= 2 ? space->r_next : NULL;
}

static bool loader_is_done(void)
{
	for (const struct r_debug_extended *at = first_namespace(); at; at = next_namespace(at))
		if (at->base.r_state != RT_CONSISTENT)
			return false;
	return true;
}

/* Brings @map to place @count, and counts it, unless there is no room. Returns whether it is new.
 */
static bool put_in_place(const struct link_map *map, size_t *count)
{
	size_t found = *count;
	struct known_module displaced;
	bool is_new;

	while (found < known_count && known[found].map != map)
		found++;
	is_new = found == known_count;
	has_refused |= found == REQUEST_MODULE_LIMIT;
	if (is_new && has_refused) {
		pool_report(TROUBLE_MODULES);
		return false;
	}
	if (is_new)
		known[known_count++] = (struct known_module){ .map = map, .is_new = true };
	displaced = known[*count];
	known[*count] = known[found];
	known[found] = displaced;
	++*count;
	return is_new;
}

/* The loader itself stands in every namespace. */
static bool is_listed(const struct link_map *map, size_t count)
{
	for (size_t at = 0; at < count; at++)
		if (known[at].map->l_addr == map->l_addr)
			return true;
	return false;
}

/* Returns whether any module is new. */
static bool follow_loader(void)
{
	const struct r_debug_extended *first = first_namespace();
	bool any_new = false;
	size_t count = 0;

	for (const struct r_debug_extended *space = first; space; space = next_namespace(space)) {
		for (const struct link_map *map = space->base.r_map; map; map = map->l_next) {
			if (map->l_ld == _DYNAMIC ||
			    (vdso_address && map->l_addr == vdso_address) ||
			    (space != first && is_listed(map, count)))
				continue;
			any_new |= put_in_place(map, &count);
		}
	}
	for (; known_count > count; known_count--) {
		const struct code_region *gone = &known[known_count - 1].trampolines;

		callers_forget(gone->start, gone->bytes);
		if (gone->start)
			patch_release(gone);
	}
	return any_new;
}

const struct code_region *modules_find_trampolines(uintptr_t address)
{
	for (const struct known_module *module = known; module < known + known_count; module++)
		if (address - (uintptr_t)module->trampolines.start < module->trampolines.bytes)
			return &module->trampolines;
	return NULL;
}

static long open_file(const char *path)
{
	return sys(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
}

/* The target opens the file if it can: only it surely has the right root and permissions. */
static bool introduce(int socket, struct known_module *module)
{
	struct request request = { .kind = REQUEST_MODULE };
	const char *name = module->map->l_name;
	long fd = open_file(*name ? name : program_link);
	struct reply reply = { 0 };
	bool answered;

	if (fd < 0 && !*name) {
		name = program_path;
		fd = open_file(name);
	}
	if (fd < 0)
		request.value = strlen(name);
	answered = errand_send(socket, &request, sizeof(request), (int)fd) &&
		   errand_send(socket, name, request.value, -1) &&
		   errand_receive(socket, &reply, sizeof(reply), NULL);
	sys(SYS_close, fd);
	module->number = reply.value;
	return answered;
}

static bool ask_for_plans(int socket)
{
	static struct request_module list[REQUEST_MODULE_LIMIT];
	struct request request = { .kind = REQUEST_PLANS };
	struct reply reply;

	for (struct known_module *module = known; module < known + known_count; module++) {
		if (module->is_new && !introduce(socket, module))
			return false;
		if (module->number)
			list[request.value++] = (struct request_module){
				.bias = module->map->l_addr,
				.number = module->number,
				.is_new = module->is_new,
			};
	}
	if (!errand_send(socket, &request, sizeof(request), -1) ||
	    !errand_send(socket, list, request.value * sizeof(list[0]), -1) ||
	    !errand_receive(socket, &reply, sizeof(reply), NULL))
		return false;
	current_layout = reply.value;
	return true;
}

static bool receive_plan(int socket, struct known_module *module)
{
	struct request failure = { .kind = REQUEST_FAILED, .value = module->number };
	struct plan_header *plan;
	struct reply reply;
	bool received;

	if (!errand_receive(socket, &reply, sizeof(reply), NULL))
		return false;
	if (!reply.bytes)
		return true;
	plan = sys_allocate(reply.bytes);
	if (!plan)
		return false;
	received = errand_receive(socket, plan, reply.bytes, NULL);
	if (received)
		failure.detail = -patch_module(plan, module->map->l_addr, &module->trampolines);
	sys_free(plan, reply.bytes);
	return received && (!failure.detail || errand_send(socket, &failure, sizeof(failure), -1));
}

void modules_update(void)
{
	bool working;
	int socket;

	if (!loader_is_done() || !follow_loader())
		return;
	hook_page.errands++;
	socket = errand_connect();
	working = socket >= 0 && ask_for_plans(socket);
	for (struct known_module *module = known; module < known + known_count; module++) {
		if (working && module->is_new && module->number)
			working = receive_plan(socket, module);
		module->is_new = false;
	}
	gate_update();
	if (!working)
		pool_report(TROUBLE_LIBRARY);
	sys(SYS_close, socket);
	hook_page.errands--;
}
