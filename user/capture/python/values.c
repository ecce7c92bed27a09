/*
 * A Python value has its type with it, so a call's shape is found from its values. Numbers and
 * strings stay what they are, for conditions and exports; anything else becomes text.
 */
#include "user/capture/python/values.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "user/capture/counting.h"

#define FIELD_LIMIT 100
#define PIECE_BYTES 640

struct python_shape {
	uint32_t number;
	UT_hash_handle hh;
	char key[];
};

struct taken {
	struct python_value head;
	const char *data;
};

/* A set of values in the making. Its role, and each field's type and argument, are its key. */
struct draft {
	struct values *values;
	size_t count;
	uint8_t key[1 + 2 * FIELD_LIMIT];
};

void python_picker_free(struct python_picker *picker)
{
	hash_destroy(picker->shapes, free);
	bytes_free(&picker->text);
}

static bool take(struct python_payload *payload, struct taken *taken)
{
	if (payload->end - payload->next < (ptrdiff_t)sizeof(taken->head))
		return false;
	memcpy(&taken->head, payload->next, sizeof(taken->head));
	taken->data = payload->next + sizeof(taken->head);
	payload->next = taken->data + capture_padded(taken->head.bytes);
	return payload->next <= payload->end;
}

static bool take_if(struct python_payload *payload, enum python_value_type type,
		    struct taken *taken)
{
	struct python_payload rest = *payload;

	if (!take(&rest, taken) || taken->head.type != type)
		return false;
	*payload = rest;
	return true;
}

static uint64_t word_of(const struct taken *taken)
{
	uint64_t word = 0;

	if (taken->head.bytes == sizeof(word))
		memcpy(&word, taken->data, sizeof(word));
	return word;
}

static void __attribute__((format(printf, 2, 3))) add(struct bytes *text, const char *format, ...)
{
	char piece[PIECE_BYTES];
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(piece, sizeof(piece), format, arguments);
	va_end(arguments);
	bytes_put(text, piece, MIN((size_t)length, sizeof(piece) - 1));
}

static void add_plain(struct bytes *text, const char *piece)
{
	bytes_put(text, piece, strlen(piece));
}

static void add_quoted(struct bytes *text, const struct taken *taken)
{
	add_plain(text, taken->head.type == PYTHON_BYTES ? "b\"" : "\"");
	for (const char *at = taken->data; at < taken->data + taken->head.bytes; at++) {
		if (*at == '"' || *at == '\\')
			add_plain(text, "\\");
		bytes_put(text, at, 1);
	}
	add_plain(text, taken->head.count ? "\"..." : "\"");
}

static void add_float(struct bytes *text, uint64_t bits)
{
	size_t start = text->size;
	double number;

	memcpy(&number, &bits, sizeof(number));
	add(text, "%g", number);
	while (start < text->size && strchr("-0123456789", text->data[start]))
		start++;
	if (start == text->size)
		add_plain(text, ".0");
}

static void add_object(struct bytes *text, const struct taken *taken, struct python_payload *rest,
		       unsigned depth);

static void add_items(struct bytes *text, struct python_value head, struct python_payload *rest,
		      unsigned depth)
{
	const char *brackets = head.type == PYTHON_LIST ? "[]" :
			       head.type == PYTHON_DICT ? "{}" :
							  "()";
	unsigned for_each = head.type == PYTHON_DICT ? 2 : 1, count = 0;
	struct taken item;

	bytes_put(text, brackets, 1);
	while (depth <= PYTHON_NESTING_LIMIT && take(rest, &item) && item.head.type != PYTHON_END) {
		add_plain(text, !count ? "" : count % for_each ? ": " : ", ");
		add_object(text, &item, rest, depth + 1);
		count++;
	}
	if (count / for_each < head.count)
		add(text, "%s...%u more", count ? ", " : "", head.count - count / for_each);
	else if (head.type == PYTHON_TUPLE && count == 1)
		add_plain(text, ",");
	bytes_put(text, brackets + 1, 1);
}

static void add_object(struct bytes *text, const struct taken *taken, struct python_payload *rest,
		       unsigned depth)
{
	const struct python_value head = taken->head;

	switch (head.type) {
	case PYTHON_NONE:
		return add_plain(text, "None");
	case PYTHON_BOOL:
		return add_plain(text, head.count ? "True" : "False");
	case PYTHON_INT:
		return add(text, "%" PRId64, (int64_t)word_of(taken));
	case PYTHON_HUGE_INT:
		return add(text, "<int of %u bits>", head.count);
	case PYTHON_FLOAT:
		return add_float(text, word_of(taken));
	case PYTHON_STR:
	case PYTHON_BYTES:
		return add_quoted(text, taken);
	case PYTHON_LIST:
	case PYTHON_TUPLE:
	case PYTHON_DICT:
		return add_items(text, head, rest, depth);
	case PYTHON_SET:
		return add(text, "<%.*s of %u>", head.bytes, taken->data, head.count);
	case PYTHON_OBJECT:
	case PYTHON_CLASS:
		add_plain(text, head.type == PYTHON_CLASS ? "<class " : "<");
		bytes_put(text, taken->data, head.bytes);
		return add_plain(text, ">");
	default:
		return add_plain(text, head.type == PYTHON_END ? "..." : "?");
	}
}

static void begin(struct draft *draft, struct pair_workspace *workspace, enum shape_role role)
{
	draft->values = &workspace->sampler.values;
	draft->count = 0;
	draft->key[0] = role;
	values_begin(draft->values, 0);
}

/* Takes the items of @taken from @rest. With a @draft of NULL, that is all. */
static void put(struct draft *draft, struct python_picker *picker, const struct taken *taken,
		struct python_payload *rest, unsigned argument, enum value_type integer_format)
{
	static const uint8_t types[] = { [PYTHON_BOOL] = VALUE_ENUM,
					 [PYTHON_FLOAT] = VALUE_FLOAT,
					 [PYTHON_STR] = VALUE_STRING };
	const struct python_value head = taken->head;
	uint8_t type = head.type == PYTHON_INT			       ? integer_format :
		       head.type < COUNT_OF(types) && types[head.type] ? types[head.type] :
									 VALUE_TEXT;

	picker->text.size = 0;
	if (type == VALUE_TEXT)
		add_object(&picker->text, taken, rest, 0);
	if (!draft || draft->count == FIELD_LIMIT)
		return;
	draft->key[1 + 2 * draft->count] = type;
	draft->key[2 + 2 * draft->count++] = argument;
	if (type == VALUE_TEXT)
		values_put_string(draft->values, picker->text.data, picker->text.size, false);
	else if (type == VALUE_STRING)
		values_put_string(draft->values, taken->data, head.bytes, head.count);
	else
		values_put_number(draft->values, type == VALUE_ENUM ? head.count : word_of(taken),
				  sizeof(uint64_t));
}

/* Returns NULL if the shape is new; it is then to be given its number. */
static struct python_shape *find_shape(struct python_picker *picker, const void *key, size_t bytes,
				       struct python_shape **made)
{
	struct python_shape *shape;

	HASH_FIND(hh, picker->shapes, key, bytes, shape);
	if (shape)
		return *made = shape;
	*made = must_calloc(1, sizeof(*shape) + bytes);
	memcpy((*made)->key, key, bytes);
	HASH_ADD(hh, picker->shapes, key, bytes, *made);
	return NULL;
}

static uint32_t add_shape(struct catalog *catalog, const struct draft *draft)
{
	static const struct value_name truths[] = { { "False", 0 }, { "True", 1 } };
	struct value_field fields[FIELD_LIMIT];

	for (size_t at = 0; at < draft->count; at++) {
		uint8_t type = draft->key[1 + 2 * at];

		fields[at] = (struct value_field){
			.type = type,
			.size = type < VALUE_STRING ? sizeof(uint64_t) : 0,
			.argument = draft->key[2 + 2 * at],
			.name_count = type == VALUE_ENUM ? COUNT_OF(truths) : 0,
			.names = truths,
		};
	}
	return catalog_add_shape(catalog,
				 &(struct value_shape){ draft->key[0], draft->count, fields });
}

static void attach(const struct draft *draft, struct python_picker *picker,
		   struct pair_workspace *workspace)
{
	struct python_shape *shape;

	if (!draft->count)
		return;
	if (!find_shape(picker, draft->key, 1 + 2 * draft->count, &shape))
		shape->number = add_shape(workspace->catalog, draft);
	draft->values->shape = shape->number;
	nesting_attach(&workspace->nesting, draft->values);
}

static enum value_type format_of(const struct value_wishes *wishes, unsigned number)
{
	uint8_t format = number < COUNT_OF(wishes->formats) ? wishes->formats[number] : 0;

	return format == VALUE_HEX || format == VALUE_OCTAL ? format : VALUE_SIGNED;
}

/* Bit N - 1 of @chosen is for argN, and the last for all that follow too. */
static void attach_arguments(struct python_picker *picker, struct pair_workspace *workspace,
			     const struct value_wishes *wishes, struct python_payload payload,
			     enum shape_role role, uint64_t chosen)
{
	struct draft draft;
	struct taken taken;

	begin(&draft, workspace, role);
	for (unsigned number = 1; chosen >> MIN(number - 1, 63) && take(&payload, &taken); number++)
		put(chosen >> MIN(number - 1, 63) & 1 ? &draft : NULL, picker, &taken, &payload,
		    number, format_of(wishes, number));
	attach(&draft, picker, workspace);
}

static void attach_caller(struct python_picker *picker, struct pair_workspace *workspace,
			  const struct taken *taken)
{
	char text[PIECE_BYTES];
	const struct value_field label = { .text = text, .type = VALUE_LABEL };
	struct python_shape *shape;

	snprintf(text, sizeof(text), "from %.*s:%u", taken->head.bytes, taken->data,
		 taken->head.count);
	if (!find_shape(picker, text, strlen(text), &shape))
		shape->number = catalog_add_shape(
			workspace->catalog, &(struct value_shape){ SHAPE_CALL_SITE, 1, &label });
	nesting_attach_words(&workspace->nesting, shape->number, NULL, 0);
}

static void take_counters(struct pair_workspace *workspace, const struct value_wishes *wishes,
			  struct python_payload *payload, counting_fn *count)
{
	uint64_t values[COUNTER_VALUE_LIMIT];
	struct taken taken;

	while (take_if(payload, PYTHON_COUNTER, &taken)) {
		bool is_known = taken.head.bytes == sizeof(values);

		if (is_known)
			memcpy(values, taken.data, sizeof(values));
		if (count && taken.head.count < TRIGGER_READS &&
		    wishes->reads >> taken.head.count & 1)
			count(&workspace->sampler, &workspace->nesting, taken.head.count,
			      is_known ? values : NULL);
	}
}

void python_values_enter(struct python_picker *picker, struct pair_workspace *workspace,
			 const struct value_wishes *wishes, struct python_payload payload)
{
	struct python_payload counters;
	struct taken taken;

	payload.next += sizeof(uint64_t);
	counters = payload;
	take_counters(workspace, wishes, &payload, NULL);
	if (take_if(&payload, PYTHON_CALLER, &taken) && wishes->call_site)
		attach_caller(picker, workspace, &taken);
	if (wishes->hidden)
		attach_arguments(picker, workspace, wishes, payload, SHAPE_HIDDEN, wishes->hidden);
	attach_arguments(picker, workspace, wishes, payload, SHAPE_ARGUMENTS, wishes->arguments);
	take_counters(workspace, wishes, &counters, counting_start);
}

void python_values_leave(struct pair_workspace *workspace, const struct value_wishes *wishes,
			 struct python_payload *payload)
{
	payload->next += sizeof(uint64_t);
	take_counters(workspace, wishes, payload, counting_stop);
}

void python_values_result(struct python_picker *picker, struct pair_workspace *workspace,
			  const struct value_wishes *wishes, struct python_payload payload)
{
	struct draft draft;
	struct taken taken;

	begin(&draft, workspace, SHAPE_RESULT);
	if (take(&payload, &taken))
		put(&draft, picker, &taken, &payload, 0, format_of(wishes, 0));
	attach(&draft, picker, workspace);
}
