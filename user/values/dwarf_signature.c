/*
 * Finds where a function's arguments lie at its entry. The calling convention says so, unless the
 * optimiser has changed the function: then only what DWARF says about that very address counts.
 */
#include <dwarf.h>
#include <string.h>

#include "user/values/dwarf_type.h"

typedef ARRAY(Dwarf_Die) die_list;

static void list_parameters(Dwarf_Die *function, die_list *list, bool within_pack)
{
	Dwarf_Die child;

	for_each_child(child, function)
	{
		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			array_push(list, child);
		else if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack && !within_pack)
			list_parameters(&child, list, true);
	}
}

static bool origin_of(Dwarf_Die *die, Dwarf_Die *origin)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), origin);
}

/* An instance of an inline function may list its parameters in another order, or only some. */
static die_list parameters_as_declared(Dwarf_Die *function)
{
	die_list concrete = { 0 }, declared = { 0 };
	Dwarf_Die origin;
	size_t kept = 0, matched = 0;

	list_parameters(function, &concrete, false);
	if (origin_of(function, &origin))
		list_parameters(&origin, &declared, false);
	array_for_each(parameter, &declared) {
		Dwarf_Die *instance = NULL;

		array_for_each(candidate, &concrete)
			if (origin_of(candidate, &origin) && origin.addr == parameter->addr)
				instance = candidate;
		matched += instance != NULL;
		/* Only some variants of a constructor have the hidden parameters after `this`. */
		if (instance || !kept || !die_flag(parameter, DW_AT_artificial))
			declared.items[kept++] = instance ? *instance : *parameter;
	}
	declared.count = kept;
	if (matched < concrete.count) {
		array_free(&declared);
		return concrete;
	}
	array_free(&concrete);
	return declared;
}

static bool frame_base_is_cfa(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	return !dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &operations,
				  &count) &&
	       count == 1 && operations->atom == DW_OP_call_frame_cfa;
}

static bool on_stack(int64_t above_slot, struct capture_step *step)
{
	*step = (struct capture_step){ CAPTURE_STACK, .from = (uint32_t)above_slot };
	return above_slot > 0 && above_slot <= INT32_MAX;
}

/* Anything but an argument's register or the caller's stack is filled only by the prologue. */
static bool read_operation(Dwarf_Die *function, const Dwarf_Op *operation,
			   struct capture_step *step)
{
	if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31)
		return abi_register_by_number(operation->atom - DW_OP_reg0, step);
	if (operation->atom == DW_OP_regx)
		return abi_register_by_number((unsigned)operation->number, step);
	return operation->atom == DW_OP_fbreg && frame_base_is_cfa(function) &&
	       (int64_t)operation->number >= 0 &&
	       on_stack((int64_t)operation->number + ABI_CFA_ABOVE_SLOT, step);
}

static void read_pieces(Dwarf_Die *function, const Dwarf_Op *at, const Dwarf_Op *end,
			struct parameter *parameter)
{
	struct abi_place *place = &parameter->place;
	uint32_t offset = 0;

	while (at < end && place->count < ABI_PIECE_LIMIT) {
		const Dwarf_Op *last = at;
		struct abi_piece piece = { .offset = offset, .size = parameter->type->size };

		while (last < end && last->atom != DW_OP_piece)
			last++;
		if (last < end)
			piece.size = (uint32_t)last->number;
		if (last == at + 1 && read_operation(function, at, &piece.step))
			place->pieces[place->count++] = piece;
		offset += piece.size;
		at = last + 1;
	}
}

static bool read_constant(const Dwarf_Op *operations, size_t count, uint64_t *constant)
{
	uint8_t atom = operations->atom;

	if (count != 2 || operations[1].atom != DW_OP_stack_value)
		return false;
	*constant = atom >= DW_OP_lit0 ? (uint64_t)(atom - DW_OP_lit0) : operations->number;
	return (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) ||
	       (atom >= DW_OP_const1u && atom <= DW_OP_consts);
}

static struct parameter as_located(Dwarf_Die *function, Dwarf_Die *die, uint64_t address,
				   const struct type *type)
{
	struct parameter parameter = { .type = type };
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	size_t count;

	parameter.is_constant = !dwarf_formudata(dwarf_attr(die, DW_AT_const_value, &attribute),
						 &parameter.constant);
	if (!dwarf_attr(die, DW_AT_location, &attribute) ||
	    dwarf_getlocation_addr(&attribute, address, &operations, &count, 1) != 1 || !count)
		return parameter;
	parameter.is_constant = read_constant(operations, count, &parameter.constant);
	if (count == 1 && operations->atom >= DW_OP_breg0 && operations->atom <= DW_OP_breg31 &&
	    !operations->number &&
	    abi_register_by_number(operations->atom - DW_OP_breg0, &parameter.place.pieces->step)) {
		parameter.place.indirect = true;
		parameter.place.pieces->size = POINTER_BYTES;
		parameter.place.count = 1;
	} else {
		read_pieces(function, operations, operations + count, &parameter);
	}
	return parameter;
}

static bool contradicts(const struct parameter *located, const struct abi_place *by_convention)
{
	const struct abi_piece *first = located->place.pieces, *expected = by_convention->pieces;

	return located->is_constant ||
	       (located->place.count && by_convention->count && first->offset == expected->offset &&
		(first->step.action != expected->step.action ||
		 first->step.from != expected->step.from));
}

static bool is_by_gcc(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *producer = NULL;
	Dwarf_Die unit;

	if (dwarf_diecu(function, &unit, NULL, NULL))
		producer =
			dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_producer, &attribute));
	return producer && !strncmp(producer, "GNU", 3);
}

static bool is_c_or_cxx(int language)
{
	static const int languages[] = {
		DW_LANG_C89,
		DW_LANG_C,
		DW_LANG_C99,
		DW_LANG_C11,
		0x2c /* C17 */,
		DW_LANG_C_plus_plus,
		DW_LANG_C_plus_plus_03,
		DW_LANG_C_plus_plus_11,
		DW_LANG_C_plus_plus_14,
		0x2a /* C++17 */,
		0x2b /* C++20 */,
	};

	for (size_t i = 0; i < COUNT_OF(languages); i++)
		if (languages[i] == language)
			return true;
	return false;
}

/* A Rust closure's DWARF may leave out its captures, and the Fn traits spread a tuple. */
static bool has_unlisted_parameters(Dwarf_Die *function)
{
	const char *name = dwarf_diename(function);

	return name && die_language(function) == DW_LANG_Rust &&
	       (*name == '{' || !strncmp(name, "call<", strlen("call<")) ||
		!strncmp(name, "call_once<", strlen("call_once<")) ||
		!strncmp(name, "call_mut<", strlen("call_mut<")));
}

/* Such a list is exact at every address, so it can tell of another convention, such as ms_abi. */
static bool has_location_list(Dwarf_Die *parameter)
{
	Dwarf_Attribute location;

	return dwarf_attr(parameter, DW_AT_location, &location) &&
	       (dwarf_whatform(&location) == DW_FORM_sec_offset ||
		dwarf_whatform(&location) == DW_FORM_loclistx);
}

/* LLVM before 18 may split one between the last register and the stack, and aligns it less. */
static bool is_wide_integer_on_stack(const struct parameter *argument)
{
	const struct type *type = argument->type;

	return type->kind == TYPE_SCALAR && type->format != VALUE_FLOAT && !type->is_vector &&
	       type->size > POINTER_BYTES && argument->place.count &&
	       argument->place.pieces->step.action == CAPTURE_STACK;
}

/*
 * gcc renames a function when it changes its parameters. LLVM does not, but a parameter that it has
 * removed has no location, and those after it lie in other registers than they should.
 */
static void correct_places(Dwarf_Die *function, const die_list *dies, uint64_t address,
			   const char *symbol, struct signature *signature)
{
	bool result_changed =
		strstr(symbol, ".isra") || strstr(symbol, ".part") ||
		die_number(function, DW_AT_calling_convention, DW_CC_normal) != DW_CC_normal;
	bool changed = result_changed || strstr(symbol, ".constprop");
	bool in_doubt = !is_by_gcc(function) && (!die_flag(function, DW_AT_external) ||
						 die_language(function) == DW_LANG_Rust);
	struct parameter *arguments = signature->arguments.items;

	changed |= has_unlisted_parameters(function);
	for (size_t i = 0; i < dies->count && !changed; i++) {
		struct parameter located = { 0 };

		if (in_doubt || has_location_list(&dies->items[i]))
			located = as_located(function, &dies->items[i], address, arguments[i].type);
		changed = contradicts(&located, &arguments[i].place) ||
			  (in_doubt && arguments[i].place.count &&
			   !dwarf_hasattr(&dies->items[i], DW_AT_location));
	}
	for (size_t i = 0; i < dies->count; i++) {
		changed |= is_wide_integer_on_stack(&arguments[i]) && !is_by_gcc(function);
		if (changed || !arguments[i].place.count)
			arguments[i] =
				as_located(function, &dies->items[i], address, arguments[i].type);
	}
	if (result_changed)
		signature->result.place.count = 0;
}

bool dwarf_signature(struct dwarf_types *types, Dwarf_Die *function, uint64_t address,
		     const char *symbol, struct signature *signature)
{
	const struct type *result = dwarf_type_of(types, function);
	int language = die_language(function);
	die_list dies;

	if (language != DW_LANG_Rust && !is_c_or_cxx(language))
		return false;
	dies = parameters_as_declared(function);
	signature->result.type = result->kind == TYPE_VOID ? NULL : result;
	array_for_each(die, &dies)
		array_push(&signature->arguments,
			   (struct parameter){ .type = dwarf_type_of(types, die) });
	/* A Rust function whose name is not mangled is there for C to call. */
	if (language == DW_LANG_Rust && dwarf_hasattr_integrate(function, DW_AT_linkage_name))
		signature_place_for_rust(signature);
	else
		signature_place(signature);
	correct_places(function, &dies, address, symbol, signature);
	array_free(&dies);
	return true;
}
