/* Finds the sets of values that follow an event, and formats each unless it has just done so. */
#include <string.h>

#include "user/base/message.h"
#include "user/output/values.h"

#define MEMO_BITS 11
#define MEMO_WORDS 14
#define MEMO_PIECE_BYTES 64
#define MEMO_TEXT_BYTES (2 * MEMO_PIECE_BYTES)

struct value_memo {
	struct remembered {
		uint32_t shape;
		uint16_t word_count;
		uint16_t length; /* 0 for an empty place */
		uint32_t words[MEMO_WORDS];
		char text[MEMO_TEXT_BYTES];
	} sets[1 << MEMO_BITS];
};

struct value_memo *value_memo_create(void)
{
	return must_calloc(1, sizeof(struct value_memo));
}

/* Returns the place for the set at @first, and its @word_count. */
static inline struct remembered *place_of(struct value_memo *memo, const struct event *first,
					  const struct event *end, size_t *word_count)
{
	const struct event *word = first + 1;
	uint64_t hash = first->value;

	for (; word < end && word->kind == EVENT_WORD; word++)
		hash = (hash << 11 | hash >> 53) + word->value;
	*word_count = (size_t)(word - first - 1);
	return &memo->sets[(hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS)];
}

static inline bool recall(struct bytes *text, const struct remembered *known,
			  const struct event *first, size_t word_count)
{
	uint32_t difference = known->shape ^ first->value;

	if (known->word_count != word_count || !known->length)
		return false;
	for (size_t at = 0; at < word_count; at++)
		difference |= known->words[at] ^ first[1 + at].value;
	if (difference || (text->capacity - text->size < MEMO_TEXT_BYTES &&
			   !bytes_reserve(text, MEMO_TEXT_BYTES)))
		return false;
	memcpy(text->data + text->size, known->text, MEMO_PIECE_BYTES);
	if (known->length > MEMO_PIECE_BYTES)
		memcpy(text->data + text->size + MEMO_PIECE_BYTES, known->text + MEMO_PIECE_BYTES,
		       MEMO_PIECE_BYTES);
	text->size += known->length;
	return true;
}

/* Returns the event after the set at @first. @text and @place may be NULL. */
static __attribute__((noinline)) const struct event *
format_anew(struct bytes *text, const struct session *session, struct remembered *place,
	    const struct event *first, const struct event *end)
{
	const uint32_t number = first->value;
	uint32_t words[VALUE_WORD_LIMIT];
	struct value_reader set = { 0 };
	const struct value_shape *shape =
		values_next_set(session->catalog->shapes, &first, end, words, &set);
	size_t start;

	if (!text)
		return first;
	start = text->size;
	format_shape(text, shape, words, set.words_left, session->options->demangle);
	if (place && set.words_left <= MEMO_WORDS && text->size > start &&
	    text->size - start <= MEMO_TEXT_BYTES) {
		place->shape = number;
		place->word_count = (uint16_t)set.words_left;
		place->length = (uint16_t)(text->size - start);
		memcpy(place->words, words, set.words_left * sizeof(*words));
		memcpy(place->text, text->data + start, place->length);
	}
	return first;
}

void format_roles(const struct value_texts *texts, const struct session *session,
		  struct value_memo *memo, const struct event *first, const struct event *end)
{
	while (first < end && first->kind == EVENT_VALUES) {
		const struct value_shape *shape = &session->catalog->shapes[first->value];
		struct bytes *text = shape->role < SHAPE_ROLES && shape->field_count ?
					     texts->of_role[shape->role] :
					     NULL;
		struct remembered *place = NULL;
		size_t word_count;

		if (text && text->size)
			bytes_put(text, ", ", 2);
		if (text && memo)
			place = place_of(memo, first, end, &word_count);
		if (place && recall(text, place, first, word_count))
			first += 1 + word_count;
		else
			first = format_anew(text, session, place, first, end);
	}
}

void format_values(struct bytes *text, const struct session *session, const struct event *first,
		   const struct event *end, enum shape_role role)
{
	struct value_texts texts = { 0 };

	texts.of_role[role] = text;
	format_roles(&texts, session, NULL, first, end);
}
