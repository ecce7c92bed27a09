/*
 * What values were recorded for a function. A record does not say how long they are, so this
 * repeats uftrace's choice from the options in `info` and from the NAME.dbg files.
 */
#pragma once

#include "user/filter/pattern.h"
#include "user/timeline/uftrace/info.h"
#include "user/timeline/uftrace/modules.h"

enum side {
	SIDE_ENTRY,
	SIDE_EXIT,
	SIDES
};

/* One of: argN[/FORMAT[BITS][:TYPE]][%PLACE], fpargN[/BITS][%PLACE], retval[/FORMAT[BITS]] */
struct spec {
	char key[24]; /* a later spec with the same one replaces it */
	char format;
	uint32_t size; /* in bytes; of a string, 0 */
	uint32_t index;
	const char *type; /* the name of an enum or a struct; not terminated */
	int type_length;
	bool exact; /* its function was named, not matched */
};

typedef ARRAY(struct spec) spec_list;

struct spec_rule {
	struct pattern *pattern; /* NULL in the table of known functions */
	char *name;
	const char *specs;
};

typedef ARRAY(struct spec_rule) spec_rules;

struct specs {
	spec_rules typed[SIDES];
	spec_rules known[SIDES];
	bool automatic;
	const char *enums;
};

/* @info must outlive the specs. */
void specs_read(struct specs *specs, const struct info *info);
void specs_free(struct specs *specs);

/* In the order of the record. Empty if none are known. */
spec_list specs_of(const struct specs *specs, const struct code_symbol *symbol, enum side side);
