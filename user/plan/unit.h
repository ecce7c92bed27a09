/* A module in its role, as the executable or as a library, and what is to be traced in it. */
#pragma once

#include "user/base/hash.h"
#include "user/plan/allocators.h"
#include "user/plan/code.h"
#include "user/plan/intercepts.h"
#include "user/plan/sites.h"

/* What calls to one import go through. It has no holes, so lists compare as bytes. */
struct call_hook {
	uint16_t hook; /* an enum plan_hook, or NO_HOOK */
	uint16_t callers_read;
	uint32_t site;
};

#define NO_HOOK PLAN_HOOKS

struct unit_plan {
	struct call_hook *call_hooks; /* one for each import */
	struct plan plan;
};

struct unit_key {
	struct module *module;
	uintptr_t is_executable; /* as wide as a pointer, since keys compare as bytes */
};

/* A fixed executable's PLT entry that serves as the address of a library's function. */
struct stand_in {
	uint64_t entry;
	struct unit_key definer;
	uint64_t address;
};

struct unit {
	struct unit_key key;
	bool is_surveyed; /* all of its code is read, not just the intercepted functions */
	bool traces_library_calls;
	bool has_only_library_calls; /* so its code is not read until a plan needs it */
	bool allows_stubs;
	bool makes_stubs; /* in its own functions, so those that read return addresses are guarded
			   */
	import_list imports;
	ARRAY(struct stand_in) stand_ins;
	intercept_list intercepts;
	allocator_list allocators;
	address_list recorded; /* the functions that are traced or report themselves, sorted */
	struct code *code; /* kept only until it is planned */
	ARRAY(struct unit_plan) plans; /* they differ in what the imports resolve to */
	UT_hash_handle hh;
};

/* One that cannot be patched has nothing to do. */
struct unit *unit_create(struct unit_key key, const struct plan_options *options,
			 struct sites *sites);
void unit_destroy(struct unit *unit);

/* Its code, surveyed, with what is to be done in each part. The caller destroys it. */
struct code *unit_take_code(struct unit *unit, const struct plan_options *options,
			    struct sites *sites);

/* How the values of site @id are captured, or NULL. It gives the site its source line too. */
const struct recipes *unit_recipes(const struct unit *unit, const struct plan_options *options,
				   struct sites *sites, uint32_t id, bool by_probe);

bool unit_records(const struct unit *unit, uint64_t address);

/* Applies -P, -U and -Z. @by_default holds where no pattern matches. */
bool unit_wants(struct unit_key key, const struct plan_options *options,
		const struct function *function, bool by_default);

static inline struct function function_of_part(const struct code *code, const struct part *part)
{
	return (struct function){ code->module, part->symbol, part->start,
				  part->end - part->start };
}
