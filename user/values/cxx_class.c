/*
 * Whether C++ passes a class by reference. Clang says so in DWARF; for gcc it follows from the
 * constructors, the destructor and whatever is virtual.
 */
#include <dwarf.h>
#include <string.h>

#include "user/values/dwarf_type.h"

/* Whether its first parameter after `this` is a reference to @class. */
static bool copies_or_moves(Dwarf_Die *constructor, Dwarf_Die *class)
{
	Dwarf_Die parameter, type;
	size_t count = 0;
	bool copies = false;

	for_each_child(parameter, constructor)
	{
		if (dwarf_tag(&parameter) != DW_TAG_formal_parameter ||
		    die_flag(&parameter, DW_AT_artificial) || count++)
			continue;
		copies = die_follow(&parameter, DW_AT_type, &type) &&
			 !dwarf_peel_type(&type, &type) &&
			 (dwarf_tag(&type) == DW_TAG_reference_type ||
			  dwarf_tag(&type) == DW_TAG_rvalue_reference_type) &&
			 die_follow(&type, DW_AT_type, &type) && !dwarf_peel_type(&type, &type) &&
			 type.addr == class->addr;
	}
	return copies && count == 1;
}

static bool is_named_as(const char *name, Dwarf_Die *class)
{
	const char *class_name = dwarf_diename(class);

	return class_name && strlen(name) == strcspn(class_name, "<") &&
	       !strncmp(name, class_name, strlen(name));
}

bool cxx_class_is_nontrivial(Dwarf_Die *class)
{
	bool some_deleted = false, some_usable = false;
	Dwarf_Die member;

	for_each_child(member, class)
	{
		const char *name = dwarf_diename(&member);
		bool deleted = die_flag(&member, DW_AT_deleted);

		if (die_number(&member, DW_AT_virtuality, DW_VIRTUALITY_none) != DW_VIRTUALITY_none)
			return true;
		if (dwarf_tag(&member) != DW_TAG_subprogram || !name ||
		    (*name != '~' &&
		     !(is_named_as(name, class) && copies_or_moves(&member, class))))
			continue;
		if (!deleted && !die_flag(&member, DW_AT_artificial) &&
		    die_number(&member, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class)
			return true;
		some_deleted |= *name != '~' && deleted;
		some_usable |= *name != '~' && !deleted;
	}
	return some_deleted && !some_usable;
}
