/* Tests @if: conditions on the arguments that follow an entry. */
#include "format/value_reader.h"
#include "user/filter/filter_state.h"

static bool is_signed(const struct value_field *field)
{
	return field->type == VALUE_INTEGER || field->type == VALUE_SIGNED ||
	       field->type == VALUE_CHAR || field->type == VALUE_ENUM;
}

static bool compares(const struct condition *condition, const struct value *value)
{
	uint64_t mask =
		value->field->size >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * value->field->size) - 1;
	uint64_t left = value->number, right = (uint64_t)condition->value;
	bool less;

	if (condition->comparison == COMPARE_BITS)
		return left & right;
	/* An argument of unknown type fills a register, of which an int defines only half. */
	if (value->field->type == VALUE_INTEGER && condition->value < 0 && left <= UINT32_MAX)
		left = (uint64_t)(int32_t)left;
	else if (is_signed(value->field) && (condition->value < 0 || right <= mask / 2))
		left = (uint64_t)value_signed(value);
	else if (condition->value < 0)
		right &= mask;
	less = is_signed(value->field) ? (int64_t)left < (int64_t)right : left < right;
	return condition->comparison & (less	      ? COMPARE_LESS :
					left == right ? COMPARE_EQUAL :
							COMPARE_GREATER);
}

static bool is_number(const struct value *value)
{
	return !value->missing && value->field->type < VALUE_STRING &&
	       value->field->type != VALUE_FLOAT;
}

/* Returns whether the values that start at @event have the argument, and then sets @holds. */
static bool test(const struct filter *filter, const struct condition *condition,
		 const struct event *event, const struct event *end, bool *holds)
{
	uint32_t words[VALUE_WORD_LIMIT];
	struct value_reader reader;
	struct value value;
	size_t count = 0;

	if (event->value >= __atomic_load_n(&filter->shape_count, __ATOMIC_ACQUIRE))
		return false;
	for (const struct event *word = event + 1;
	     word < end && word->kind == EVENT_WORD && count < VALUE_WORD_LIMIT; word++)
		words[count++] = word->value;
	reader = value_reader_of(PAGED(filter->shapes, event->value), words, count);
	while (value_next(&reader, &value)) {
		if (value.field->argument == condition->argument && is_number(&value)) {
			*holds = compares(condition, &value);
			return true;
		}
	}
	return false;
}

uint32_t conditions_met(struct filter *filter, const struct event *events, size_t count)
{
	const struct function_rules *rules = PAGED(filter->functions, events->value)->rules;
	uint32_t met = 0, bit = 1;

	array_for_each(rule, &rules->rules) {
		bool found = false, holds = false;

		if (!(*rule)->condition.argument)
			continue;
		for (size_t at = 1; at < count && !found; at++)
			found = events[at].kind == EVENT_VALUES &&
				test(filter, &(*rule)->condition, events + at, events + count,
				     &holds);
		if (!found && events->kind == EVENT_ENTRY)
			__atomic_store_n(&filter->lacked_argument, true, __ATOMIC_RELAXED);
		met |= holds ? bit : 0;
		bit <<= 1;
	}
	return met;
}

struct trigger conditional_trigger(const struct function_rules *rules, uint32_t met)
{
	struct trigger trigger = { 0 };

	array_for_each(rule, &rules->rules) {
		bool conditional = (*rule)->condition.argument;

		if (!conditional || met & 1)
			trigger_merge(&trigger, &(*rule)->trigger);
		met >>= conditional;
	}
	return trigger;
}
