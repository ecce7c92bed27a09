/* Gives each part the hooks that it needs. */
#include "user/plan/patcher.h"

#include "user/plan/rewrite.h"

struct patcher {
	const struct unit *unit;
	const struct plan_options *options;
	const struct call_hook *call_hooks;
	struct sites *sites;
	struct code *code;
	struct builder builder;
	struct rewrite rewrite;
	uint32_t *call_trampolines; /* for each import; 0 until it is first used */
};

/* The code that calls to @import go to instead, or 0 if they are left alone. */
static uint32_t call_trampoline(struct patcher *patcher, const struct import *import)
{
	size_t index = import - patcher->unit->imports.items;
	struct call_hook call = patcher->call_hooks[index];

	if (call.hook != NO_HOOK && !patcher->call_trampolines[index]) {
		struct snippet snippet = { 0 };

		arch_write_hook(&snippet, call.hook, call.site);
		arch_write_jump_through(&snippet, import->slot);
		patcher->call_trampolines[index] = builder_next_place(&patcher->builder).address;
		builder_add_code(&patcher->builder, &snippet);
	}
	return patcher->call_trampolines[index];
}

/* Drops the calls to mcount, and sends those through an import's slot to its trampoline. */
static void edit_calls(struct patcher *patcher)
{
	struct rewrite *rewrite = &patcher->rewrite;

	for (size_t i = 0; i < rewrite->steps.count; i++) {
		const struct instruction *call = rewrite_instruction(rewrite, i);
		const struct import *import = code_import_used(patcher->code, call);
		bool is_mcount = rewrite->part->calls_mcount &&
				 code_hook_called(patcher->code, call) == IMPORT_MCOUNT;

		if ((!import && !is_mcount) || call->size > PLAN_PATCH_BYTES ||
		    marks_within(&patcher->code->marks, call->address, instruction_end(call)) &
			    (MARK_FREE | MARK_TAKEN))
			continue;
		if (is_mcount)
			rewrite->steps.items[i].dropped = true;
		else
			rewrite->steps.items[i].detour = call_trampoline(patcher, import);
	}
}

/* Whether a stub could be in its slot or its callers', and would mislead it. */
static bool needs_guard(const struct patcher *patcher, const struct part *part)
{
	if (part->always_guarded)
		return !patcher->options->entries_only;
	if (!patcher->unit->makes_stubs || part->kind != PART_FUNCTION ||
	    !part->reads_return_address)
		return false;
	/* -finstrument-functions reads it in every function, for a hook that ignores it. */
	return !part->reports_itself || part->tail_called;
}

static bool unwraps_callers(const struct patcher *patcher, const struct part *part)
{
	return part->callers_read && part->kind == PART_FUNCTION && patcher->unit->makes_stubs;
}

static bool needs_entry(const struct patcher *patcher, const struct part *part)
{
	return part->traced || part->intercepted || needs_guard(patcher, part) ||
	       unwraps_callers(patcher, part);
}

/* Returns the offset in @hooks at which they are entered. */
static size_t write_intercept(struct patcher *patcher, const struct part *part,
			      struct snippet *hooks)
{
	size_t offset;

	if (part->intercept == INTERCEPT_BACKTRACE) {
		struct function function = function_of_part(patcher->code, part);
		uint64_t get_ip =
			intercepts_find_get_ip(patcher->code->module, patcher->code->is_whole);

		if (!get_ip) {
			sites_skip(patcher->sites, &function, "its module has no _Unwind_GetIP");
			return 0;
		}
		arch_write_jump(hooks, (struct place){ .address = get_ip });
	}
	offset = hooks->size;
	arch_write_hook(hooks, HOOK_INTERCEPT, part->intercept);
	return offset;
}

static void write_entry(struct patcher *patcher, const struct part *part, struct snippet *hooks)
{
	struct function function = function_of_part(patcher->code, part);
	uint32_t id = part->traced ? sites_function_id(patcher->sites, &function) : 0;
	bool guarded = needs_guard(patcher, part);
	bool bare = guarded || !patcher->unit->allows_stubs;
	bool exits_seen = (guarded || (bare && id && !patcher->options->entries_only)) &&
			  rewrite_take_exits(&patcher->rewrite);

	if (unwraps_callers(patcher, part))
		arch_write_hook(hooks, HOOK_UNWRAP_CALLERS, part->callers_read);
	if (id) {
		struct site *site = sites_get(patcher->sites, id);

		site->bare |= bare;
		site->exit_unseen |= bare && !exits_seen;
		arch_write_hook(hooks, bare ? HOOK_ENTRY_BARE : HOOK_ENTRY, id);
	} else if (guarded) {
		arch_write_hook(hooks, HOOK_UNWRAP, 0);
	}
}

static void patch_part(struct patcher *patcher, const struct part *part)
{
	struct snippet hooks = { 0 };
	size_t offset = 0;

	if (!needs_entry(patcher, part) && !part->uses_imports && !part->calls_mcount)
		return;
	rewrite_begin(&patcher->rewrite, patcher->code, part);
	if (part->uses_imports || part->calls_mcount)
		edit_calls(patcher);
	if (needs_entry(patcher, part)) {
		struct function function = function_of_part(patcher->code, part);
		const char *obstacle = rewrite_take_entry(&patcher->rewrite);

		if (obstacle) {
			sites_skip(patcher->sites, &function, obstacle);
		} else {
			offset = part->intercepted ? write_intercept(patcher, part, &hooks) : 0;
			write_entry(patcher, part, &hooks);
		}
	}
	rewrite_finish(&patcher->rewrite, &patcher->builder, &hooks, offset);
}

/* Those go first, before their neighbours' islands use up the padding that they need. */
static bool is_short(const struct part *part)
{
	return part->end - part->start < 2 * ARCH_JUMP_BYTES;
}

struct plan patch_unit(struct unit *unit, const struct plan_options *options, struct sites *sites,
		       const struct call_hook *call_hooks)
{
	struct patcher patcher = {
		.unit = unit,
		.options = options,
		.call_hooks = call_hooks,
		.sites = sites,
		.code = unit_take_code(unit, options, sites),
		.call_trampolines = must_calloc(unit->imports.count, sizeof(uint32_t)),
	};

	builder_init(&patcher.builder, patcher.code->image);
	array_for_each(part, &patcher.code->parts)
		if (is_short(part))
			patch_part(&patcher, part);
	array_for_each(part, &patcher.code->parts)
		if (!is_short(part))
			patch_part(&patcher, part);
	rewrite_free(&patcher.rewrite);
	free(patcher.call_trampolines);
	code_destroy(patcher.code);
	return builder_finish(&patcher.builder);
}
