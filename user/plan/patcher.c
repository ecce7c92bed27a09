/* Gives each part the hooks that it needs. */
#include "user/plan/patcher.h"

#include <string.h>

#include "user/base/sorted.h"
#include "user/plan/pointer_calls.h"
#include "user/plan/rewrite.h"
#include "user/plan/sdt_choice.h"
#include "user/plan/switches.h"
#include "user/plan/uprobe_draft.h"

struct patcher {
	const struct unit *unit;
	const struct plan_options *options;
	const struct call_hook *call_hooks;
	struct sites *sites;
	struct code *code;
	struct builder builder;
	struct rewrite rewrite;
	struct rewrite neighbour; /* for making room while the other is under way */
	unpatched_list unpatched;
	switch_list switches;
	uint32_t *call_trampolines; /* for each import; 0 until it is first used */
	bool has_bare_calls; /* library calls that get no stub, and so end in their callers */
};

static enum gate_action gate_action_of(const struct patcher *patcher, uint32_t id)
{
	const struct site *site = sites_get(patcher->sites, id);

	return filter_gate_action(patcher->options->filter, &site->function,
				  module_path(site->module));
}

/* The gate learns only of calls with stubs. If another should open it, it must never shut. */
static void pass_by_gate(struct patcher *patcher, uint32_t id)
{
	enum gate_action action =
		id && patcher->sites->gate.levels ? gate_action_of(patcher, id) : GATE_PLAIN;

	if (action == GATE_SELECT || action == GATE_OPEN)
		patcher->sites->gate.levels = 0;
}

static void write_gate(struct patcher *patcher, struct snippet *hooks, uint32_t id, bool bare)
{
	if (bare)
		pass_by_gate(patcher, id);
	else if (id && patcher->sites->gate.levels)
		arch_write_hook(hooks, HOOK_GATE, gate_action_of(patcher, id));
}

/*
 * A bare hook also guards a function that reads its return address against stubs. In a module that
 * has stubs, only those have one. @part is NULL for a library call.
 */
static bool may_drop_bare(const struct patcher *patcher, const struct part *part)
{
	return patcher->options->may_drop &&
	       (patcher->options->entries_only ||
		(!patcher->unit->allows_stubs && !(part && part->reads_return_address)));
}

/* @kind is RAW_ENTRY, RAW_BARE_ENTRY or RAW_SCOPE_ENTRY. */
static void write_entry_hook(struct patcher *patcher, const struct part *part,
			     struct snippet *hooks, uint32_t id, uint32_t kind)
{
	const struct recipes *recipes =
		unit_recipes(patcher->unit, patcher->options, patcher->sites, id, false);
	bool has_switch = kind == RAW_ENTRY ?
				  patcher->options->may_drop :
				  kind == RAW_BARE_ENTRY && may_drop_bare(patcher, part);
	size_t switch_at = has_switch ? switch_begin(hooks) : 0;

	if (kind != RAW_SCOPE_ENTRY)
		write_gate(patcher, hooks, id, kind == RAW_BARE_ENTRY);
	if (recipes)
		arch_write_value_hook(
			hooks, raw_code(kind, id),
			(struct capture_rows){ recipes->entry.row, recipes->exit.row });
	else
		arch_write_hook(hooks, kind == RAW_ENTRY ? HOOK_ENTRY : HOOK_ENTRY_BARE, id);
	if (has_switch)
		switch_end(&patcher->switches, &patcher->builder, hooks, switch_at,
			   sites_get(patcher->sites, id));
}

/* The code that calls to @import go to instead, or 0 if they are left alone. */
static uint32_t call_trampoline(struct patcher *patcher, const struct import *import)
{
	size_t index = import - patcher->unit->imports.items;
	struct call_hook call = patcher->call_hooks[index];

	if (call.hook != NO_HOOK && !patcher->call_trampolines[index]) {
		struct snippet snippet = { 0 };

		if (call.callers_read)
			arch_write_hook(&snippet, HOOK_UNWRAP_CALLERS, call.callers_read);
		if (call.site)
			write_entry_hook(patcher, NULL, &snippet, call.site,
					 call.hook == HOOK_ENTRY ? RAW_ENTRY : RAW_BARE_ENTRY);
		else
			arch_write_hook(&snippet, call.hook, 0);
		arch_write_jump_through(&snippet, import->slot);
		patcher->call_trampolines[index] = builder_next_place(&patcher->builder).address;
		builder_add_code(&patcher->builder, &snippet);
	}
	return patcher->call_trampolines[index];
}

/* Whether the load at @index may give the trampoline in place of @import's own address. */
static bool may_swap_pointer(struct patcher *patcher, const struct rewrite *rewrite, size_t index,
			     const struct import *import)
{
	struct call_hook call = patcher->call_hooks[import - patcher->unit->imports.items];
	enum pointer_fate fate;

	/* Only a PLT entry loads a slot that is for calls, to go on by a retpoline. */
	if (!import->holds_address && rewrite->part->kind == PART_GAP)
		return true;
	/* With a PLT, such a load is a function pointer in the source, not a library call. */
	if (call.hook == NO_HOOK || rewrite->part->kind == PART_GAP ||
	    !patcher->code->calls_without_plt)
		return false;
	fate = pointer_fate(patcher->code, rewrite->part, &rewrite->body, index);
	if (fate == FATE_CALLED_AND_SEEN && call.site)
		sites_skip_some_calls(patcher->sites, call.site);
	return fate == FATE_ONLY_CALLED;
}

/* Drops the calls to mcount, and sends those through an import's slot to its trampoline. */
static void edit_calls(struct patcher *patcher, struct rewrite *rewrite)
{
	for (size_t i = 0; i < rewrite->steps.count; i++) {
		const struct instruction *call = rewrite_instruction(rewrite, i);
		const struct import *import = code_import_used(patcher->code, call);
		/* A thread that is in mcount would return into the middle of a patch. */
		bool is_mcount = rewrite->part->calls_mcount && !patcher->options->for_running &&
				 code_hook_called(patcher->code, call) == IMPORT_MCOUNT;

		if ((!import && !is_mcount) || call->size > PLAN_PATCH_BYTES ||
		    marks_within(&patcher->code->marks, call->address, instruction_end(call)) &
			    (MARK_FREE | MARK_TAKEN))
			continue;
		if (is_mcount)
			rewrite->steps.items[i].dropped = true;
		else if (!arch_loads_pointer(call) || may_swap_pointer(patcher, rewrite, i, import))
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

static bool needs_exits(const struct patcher *patcher, const struct part *part)
{
	return needs_guard(patcher, part) ||
	       (part->traced && !patcher->unit->allows_stubs && !patcher->options->entries_only);
}

static bool needs_entry(const struct patcher *patcher, const struct part *part)
{
	return part->traced || part->reports_values || part->intercepted || part->allocates ||
	       needs_guard(patcher, part) || unwraps_callers(patcher, part);
}

static void write_accessor(struct patcher *patcher, const struct part *part, struct snippet *hooks)
{
	array_for_each(intercept, &patcher->unit->intercepts)
		if (intercept->symbol.address == part->start && intercept->accessor && !hooks->size)
			arch_write_jump(hooks, (struct place){ .address = intercept->accessor });
}

static void write_entry(struct patcher *patcher, struct rewrite *rewrite, struct snippet *hooks)
{
	const struct part *part = rewrite->part;
	struct function function = function_of_part(patcher->code, part);
	uint32_t id = part->traced ? sites_function_id(patcher->sites, &function) : 0;
	bool guarded = needs_guard(patcher, part);
	bool bare = guarded || !patcher->unit->allows_stubs;

	if (needs_exits(patcher, part))
		rewrite_take_exits(rewrite);
	rewrite->exit_site = may_drop_bare(patcher, part) ? id : 0;
	if (unwraps_callers(patcher, part))
		arch_write_hook(hooks, HOOK_UNWRAP_CALLERS, part->callers_read);
	if (id)
		write_entry_hook(patcher, part, hooks, id, bare ? RAW_BARE_ENTRY : RAW_ENTRY);
	else if (guarded)
		arch_write_hook(hooks, HOOK_UNWRAP, 0);
	if (part->reports_values)
		write_entry_hook(patcher, part, hooks, sites_function_id(patcher->sites, &function),
				 RAW_SCOPE_ENTRY);
	if (part->allocates)
		arch_write_value_hook(
			hooks,
			raw_code(RAW_ALLOCATED, sites_function_id(patcher->sites, &function)),
			(struct capture_rows){ part->allocator_form, ALLOCATOR_ROW });
}

static bool may_end_calls(const struct patcher *patcher, const struct part *part)
{
	return patcher->has_bare_calls && part->kind == PART_FUNCTION;
}

static void end_bare_calls(const struct patcher *patcher, struct rewrite *rewrite)
{
	for (size_t i = 0; i < rewrite->steps.count; i++) {
		const struct import *import =
			code_import_called(patcher->code, rewrite_instruction(rewrite, i));
		const struct call_hook *call =
			import ? &patcher->call_hooks[import - patcher->unit->imports.items] : NULL;

		if (!call || import->never_returns || call->hook != HOOK_ENTRY_BARE)
			continue;
		rewrite_take_return(rewrite, i);
		rewrite->steps.items[i + 1].call_site =
			may_drop_bare(patcher, NULL) ? call->site : 0;
	}
}

static bool has_calls_to_edit(const struct patcher *patcher, const struct part *part)
{
	return part->uses_imports || part->calls_mcount || may_end_calls(patcher, part);
}

/* Returns why its entry, if it needs that, cannot be taken; or NULL. */
static const char *begin_part(struct patcher *patcher, struct rewrite *rewrite, struct part *part)
{
	part->patched = true;
	rewrite->sites = patcher->sites;
	rewrite_begin(rewrite, patcher->code, part, part->end);
	if (has_calls_to_edit(patcher, part))
		edit_calls(patcher, rewrite);
	return needs_entry(patcher, part) ? rewrite_take_entry(rewrite) : NULL;
}

/* Returns the offset in @hooks at which they are entered. */
static size_t write_hooks(struct patcher *patcher, struct rewrite *rewrite, const char *obstacle,
			  struct snippet *hooks)
{
	const struct part *part = rewrite->part;
	struct function function = function_of_part(patcher->code, part);
	size_t offset = 0;

	if (obstacle) {
		if (part->traced && !part->allocates && patcher->options->probes_unpatched)
			array_push(&patcher->unpatched,
				   (struct unpatched){ part->start, 0, obstacle });
		else
			sites_skip(patcher->sites, &function, obstacle);
		if (part->traced && patcher->sites->gate.levels)
			pass_by_gate(patcher, sites_function_id(patcher->sites, &function));
	} else if (needs_entry(patcher, part)) {
		if (part->intercepted)
			write_accessor(patcher, part, hooks);
		offset = hooks->size;
		hooks->is_frameless = part->calls_without_frame;
		arch_write_before_hooks(hooks, rewrite_instruction(rewrite, 0));
		if (part->intercepted)
			arch_write_hook(hooks, HOOK_INTERCEPT, part->intercept);
		write_entry(patcher, rewrite, hooks);
		arch_write_after_hooks(hooks, rewrite_instruction(rewrite, 0));
	}
	if (!obstacle && may_end_calls(patcher, part))
		end_bare_calls(patcher, rewrite);
	return offset;
}

static bool is_short(const struct part *part)
{
	return part->end - part->start < 2 * ARCH_JUMP_BYTES;
}

/* Patches @neighbour ahead of its turn, and frees some of its bytes for the islands of @part and
 * its like. */
static void make_room_in(struct patcher *patcher, struct part *neighbour, const struct part *part)
{
	const part_list *parts = &patcher->code->parts;
	struct snippet hooks = { 0 };
	unsigned int wanted = 1;
	size_t offset;

	for (const struct part *next = part + 1;
	     next < parts->items + parts->count && is_short(next); next++)
		wanted += next->traced;
	offset = write_hooks(patcher, &patcher->neighbour,
			     begin_part(patcher, &patcher->neighbour, neighbour), &hooks);
	rewrite_make_room(&patcher->neighbour, part->start, wanted);
	rewrite_finish(&patcher->neighbour, &patcher->builder, &hooks, offset);
}

static const char *retry_with_neighbours(struct patcher *patcher, const struct part *part,
					 const char *obstacle)
{
	const part_list *parts = &patcher->code->parts;
	uint64_t from =
		part->start > ARCH_SHORT_JUMP_REACH ? part->start - ARCH_SHORT_JUMP_REACH : 0;

	if (!patcher->code->is_whole || part->undecodable || part->entered_in_frame)
		return obstacle;
	for (size_t i = array_count_below(parts, end, from);
	     obstacle && i < parts->count &&
	     parts->items[i].start < part->start + ARCH_SHORT_JUMP_REACH;
	     i++) {
		struct part *neighbour = &parts->items[i];

		if (neighbour->patched || neighbour->kind != PART_FUNCTION || is_short(neighbour))
			continue;
		make_room_in(patcher, neighbour, part);
		obstacle = rewrite_take_entry(&patcher->rewrite);
	}
	return obstacle;
}

static void patch_part(struct patcher *patcher, struct part *part)
{
	struct rewrite *rewrite = &patcher->rewrite;
	struct snippet hooks = { 0 };
	const char *obstacle = NULL;
	size_t offset, patch_count;

	if (part->patched || (!needs_entry(patcher, part) && !has_calls_to_edit(patcher, part)))
		return;
	part->patched = true;
	if (has_calls_to_edit(patcher, part) || needs_exits(patcher, part) ||
	    !rewrite_begin_with_entry(rewrite, patcher->code, part))
		obstacle = begin_part(patcher, rewrite, part);
	if (obstacle)
		obstacle = retry_with_neighbours(patcher, part, obstacle);
	offset = write_hooks(patcher, rewrite, obstacle, &hooks);
	switches_note_detours(&patcher->switches, &patcher->builder, rewrite, &hooks);
	patch_count = patcher->builder.patches.count;
	rewrite_finish(rewrite, &patcher->builder, &hooks, offset);
	/* GNU libunwind cannot pass a stub without help. */
	if (part->intercepted && part->intercept == INTERCEPT_STEP &&
	    patcher->builder.patches.count == patch_count + 1)
		patcher->builder.patches.items[patch_count].stays = true;
}

/* A breakpoint in the middle of a patch would break it, and one on moved code is never reached. */
static void spare_probes(struct code *code, const struct plan_options *options)
{
	sdt_list probes = sdt_choose(options, code->module);

	array_for_each(probe, &probes)
		marks_change(&code->marks, probe->address, MARK_FREE, MARK_TAKEN);
	sdt_free(&probes);
}

static void patch_parts(struct patcher *patcher, bool short_ones)
{
	array_for_each(part, &patcher->code->parts) {
		code_pass(patcher->code, part);
		if (is_short(part) == short_ones)
			patch_part(patcher, part);
	}
}

/* What calls it is of no interest, and a third of many a stack. Returns 0 if the program does. */
static uint64_t main_of(const struct code *code)
{
	array_for_each(part, &code->parts)
		if (part->symbol && !part->called && !strcmp(part->symbol->name, "main"))
			return part->start;
	return 0;
}

struct plan patch_unit(struct unit *unit, const struct plan_options *options, struct sites *sites,
		       const struct call_hook *call_hooks)
{
	struct patcher patcher = {
		.unit = unit,
		.options = options,
		.call_hooks = call_hooks,
		.sites = sites,
		.call_trampolines = must_calloc(unit->imports.count, sizeof(uint32_t)),
	};
	struct plan plan;

	array_for_each(import, &unit->imports)
		if (import->role == IMPORT_ENTRY_REPORT && sites->gate.levels &&
		    filter_flags(options->filter) & (TRIGGER_SELECT | TRIGGER_DEPTH | TRIGGER_SLOW))
			sites->gate.levels = 0;
	for (size_t i = 0; i < unit->imports.count && !options->entries_only; i++)
		patcher.has_bare_calls |= call_hooks[i].hook == HOOK_ENTRY_BARE;
	if (unit->has_only_library_calls && !patcher.has_bare_calls)
		patcher.code = code_survey_plt(unit->key.module, &unit->imports);
	if (!patcher.code)
		patcher.code = unit_take_code(unit, options, sites);
	spare_probes(patcher.code, options);
	builder_init(&patcher.builder, patcher.code->image);
	patcher.builder.serial = ++sites->plan_count;
	patcher.builder.running.is_wanted = options->for_running;
	/* Short parts go first, before others' islands use up the padding that they need. */
	patch_parts(&patcher, true);
	patch_parts(&patcher, false);
	rewrite_free(&patcher.rewrite);
	rewrite_free(&patcher.neighbour);
	free(patcher.call_trampolines);
	patcher.builder.rows = cookbook_table(options->cookbook, &patcher.builder.row_steps);
	patcher.builder.hook_variables = annotated_find(patcher.code->image);
	if (options->memory)
		patcher.builder.frame_rules =
			frame_rules_of(patcher.code->image, main_of(patcher.code));
	plan = builder_finish(&patcher.builder);
	plan.uprobes =
		uprobe_plan_unpatched(unit, options, sites, patcher.code, &patcher.unpatched);
	array_free(&patcher.unpatched);
	array_free(&patcher.switches);
	code_destroy(patcher.code);
	return plan;
}
