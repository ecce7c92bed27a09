/* A recipe: the steps that capture some values, and how to pick each from the sample they make. */
#pragma once

#include "user/filter/trigger.h"
#include "user/values/type.h"

/* -W has a mark for each watched value, which is shown only when that changes. */
#define GROUP_WATCH SHAPE_ROLES

#define NO_LAYOUT UINT16_MAX

enum pick_kind {
	PICK_WORD, /* four bytes */
	PICK_TWO_WORDS,
	PICK_BYTES,
	PICK_BITS,
	PICK_CONSTANT,
	PICK_CHARACTERS, /* an array of them, up to a NUL */
	PICK_STRING, /* the sample's next; `at` is its pointer */
	PICK_SYMBOL,
	PICK_CALLER,
};

/* One for each field that takes words. */
struct pick {
	uint8_t kind;
	uint8_t bit_offset;
	uint8_t bit_size;
	bool is_signed;
	uint16_t at; /* in the sample */
	uint16_t size;
	uint16_t needs; /* the reads that must not have failed */
	uint16_t object_at; /* of a string: the pointer that those reads went through */
	uint64_t constant;
};

/* The values of one EVENT_VALUES. */
struct value_group {
	uint32_t role; /* an enum shape_role, or GROUP_WATCH */
	ARRAY(struct value_field) fields;
	ARRAY(struct pick) picks;
	uint32_t watch; /* its place among the -W options */
	bool is_variable;
	uint32_t shape; /* these two are the catalog's to fill in */
	uint32_t mark;
};

#define SHORTCUT_PIECES 8
#define POINTER_WORDS 3 /* an address, and an empty name */

/* Most recipes have one group, whose words are copies of the sample's while no pointer has a name.
 */
struct shortcut {
	uint64_t head; /* of its samples, with SAMPLE_KIND_BITS set; 0 if there is no shortcut */
	uint32_t shape;
	uint8_t room; /* of a sample, in raw events */
	uint8_t layout_at; /* 0 without a pointer */
	uint8_t word_count;
	uint8_t piece_count;
	struct shortcut_piece {
		uint8_t at; /* eight bytes can be read there */
		uint8_t words;
	} pieces[SHORTCUT_PIECES];
};

/* Starts as zeroes. */
struct recipe {
	struct shortcut shortcut;
	ARRAY(struct capture_step) steps; /* but for strings */
	ARRAY(struct capture_step) strings;
	ARRAY(struct value_group) groups;
	uint16_t row;
	uint16_t fixed_bytes; /* what the steps add */
	uint16_t reads;
	uint16_t layout_at;
	bool without_floats; /* those in registers are unknown */
	bool watches; /* it has a GROUP_WATCH */
	uint32_t counted; /* a bit for each enum trigger_read */
	struct {
		uint16_t at, needs;
	} counters[TRIGGER_READS];
};

void recipe_free(struct recipe *recipe);

/* What is added from now on belongs to a new group. */
struct value_group *recipe_begin_group(struct recipe *recipe, uint32_t role);

/* What cannot be captured, or does not fit in the row, is shown as a ?. */
void recipe_add(struct recipe *recipe, const struct parameter *parameter, const char *name);
void recipe_add_caller(struct recipe *recipe);

/* These are in no group, and come first. */
void recipe_add_counters(struct recipe *recipe, uint32_t reads);

/* Call when it is complete and has its shapes and its row. */
void recipe_find_shortcut(struct recipe *recipe);

/* The most bytes that its sample holds. */
size_t recipe_bytes(const struct recipe *recipe);
