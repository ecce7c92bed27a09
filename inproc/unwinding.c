/* Leads unwinders through trampolines, and keeps the library's frames out of backtraces. */
#include "inproc/unwinding.h"

#include <dlfcn.h>
#include <unwind.h>

#include "inproc/modules.h"
#include "inproc/stub.h"

/* A signal handler may unwind while the table that it interrupted is still being read. */
#define TABLES_IN_USE 3

/* In the words of GNU libunwind's cursor: the CFA, and past the places of saved registers. */
#define GNU_CURSOR_CFA 2
#define GNU_CURSOR_PLACES_END 48

/* The linker's names for this library's start and for the end of its code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static bool is_tracer_code(uintptr_t address)
{
	return (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext) ||
	       modules_find_trampolines(address);
}

struct walk {
	_Unwind_Trace_Fn visit;
	void *argument;
	typeof(_Unwind_GetIP) *get_ip;
};

static _Unwind_Reason_Code visit_program_frames(struct _Unwind_Context *context, void *argument)
{
	const struct walk *walk = argument;

	if (is_tracer_code(walk->get_ip(context)))
		return _URC_NO_REASON;
	return walk->visit(context, walk->argument);
}

static _Unwind_Reason_Code backtrace_without_stubs(_Unwind_Trace_Fn visit, void *argument,
						   typeof(_Unwind_Backtrace) *backtrace,
						   typeof(_Unwind_GetIP) *get_ip)
{
	struct walk walk = { visit, argument, get_ip };

	return backtrace(visit_program_frames, &walk);
}

void unwinding_backtrace(struct arch_call *call)
{
	call->arguments[2] = call->resume;
	call->arguments[3] = arch_call_accessor(call);
	call->resume = (uintptr_t)backtrace_without_stubs;
}

struct cursor {
	uintptr_t *words;
	int (*step)(void *words);
	int (*get_register)(void *words, int number, uintptr_t *value);
};

static uintptr_t cursor_register(const struct cursor *cursor, int number)
{
	uintptr_t value;

	return cursor->get_register(cursor->words, number, &value) == 0 ? value : 0;
}

/*
 * Out of a stub, GNU libunwind takes the CFA for the stack pointer, and would write a landing pad
 * where it found the return address: in the table, which all calls from that site share.
 */
static void correct_gnu_cursor(uintptr_t *words, uintptr_t stub, uintptr_t sp)
{
	words[GNU_CURSOR_CFA] = sp;
	for (size_t at = 0; at < GNU_CURSOR_PLACES_END; at++)
		if (words[at] == (uintptr_t)&stub_returns[stub])
			words[at] = sp - sizeof(uintptr_t);
}

static int cursor_step(const struct cursor *cursor)
{
	uintptr_t address = cursor_register(cursor, ARCH_UNWIND_IP);
	uintptr_t sp = cursor_register(cursor, ARCH_UNWIND_SP);
	uintptr_t stub = (address - (uintptr_t)stub_arena) >> STUB_SHIFT;
	int result = cursor->step(cursor->words);

	if (result > 0 && stub < STUB_COUNT &&
	    cursor->words[GNU_CURSOR_CFA] == cursor_register(cursor, ARCH_UNWIND_SP))
		correct_gnu_cursor(cursor->words, stub, arch_stub_caller_sp(address, sp));
	return result;
}

static int step_over_stubs(void *words, uintptr_t step, uintptr_t get_register)
{
	struct cursor cursor = { words, (typeof(cursor.step))step,
				 (typeof(cursor.get_register))get_register };
	int result;

	do
		result = cursor_step(&cursor);
	while (result > 0 && is_tracer_code(cursor_register(&cursor, ARCH_UNWIND_IP)));
	return result;
}

void unwinding_step(struct arch_call *call)
{
	call->arguments[1] = call->resume;
	call->arguments[2] = arch_call_accessor(call);
	call->resume = (uintptr_t)step_over_stubs;
}

static void *describe(const struct code_region *region, uintptr_t address)
{
	static __thread struct arch_unwind_table tables[TABLES_IN_USE];
	static __thread unsigned int uses;
	struct arch_unwind_table *table =
		&tables[__atomic_fetch_add(&uses, 1, __ATOMIC_RELAXED) % TABLES_IN_USE];
	uintptr_t offset = address - (uintptr_t)region->start;
	const struct plan_origin *origin = region->origins;

	for (size_t count = region->origin_count; count > 1; count -= count / 2)
		if (origin[count / 2].offset <= offset)
			origin += count / 2;
	arch_describe(table, address,
		      origin->address ? region->bias + origin->address + offset - origin->offset :
					0,
		      origin->pushed);
	return table;
}

static int find_object_or_trampoline(void *address, struct dl_find_object *found,
				     typeof(_dl_find_object) *find_object)
{
	const struct code_region *region;

	if (find_object(address, found) == 0)
		return 0;
	region = modules_find_trampolines((uintptr_t)address);
	if (!region || find_object(region->module_start, found) != 0)
		return -1;
	found->dlfo_map_start = region->start;
	found->dlfo_map_end = (char *)region->start + region->bytes;
	found->dlfo_eh_frame = describe(region, (uintptr_t)address);
	return 0;
}

void unwinding_find_object(struct arch_call *call)
{
	call->arguments[2] = call->resume;
	call->resume = (uintptr_t)find_object_or_trampoline;
}
