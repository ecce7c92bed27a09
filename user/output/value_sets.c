/* Finds the sets of values that follow an event, and formats each unless it has just done so. */
#include <string.h>

#include "user/base/message.h"
#include "user/output/values.h"

#define MEMO_BITS 11
#define MEMO_WORDS 14
#define MEMO_TEXT_BYTES 120

/* Keys and texts are hashed, compared and copied whole, so that no branch depends on a length. */
union key {
	struct {
		uint32_t shape;
		uint32_t word_count;
		uint32_t words[MEMO_WORDS];
	};
	uint64_t pairs[1 + MEMO_WORDS / 2];
};

struct value_memo {
	struct remembered {
		union key key;
		size_t length; /* 0 for an empty place */
		char text[MEMO_TEXT_BYTES];
	} sets[1 << MEMO_BITS];
};

struct value_memo *value_memo_create(void)
{
	return must_calloc(1, sizeof(struct value_memo));
}

/* Returns the set after the one at @first; or NULL if that has too many words for a key. */
static inline const struct event *read_key(union key *key, uint64_t *hash,
					   const struct event *first, const struct event *end)
{
	size_t count = 0;

	*key = (union key){ .pairs = { 0 } };
	*hash = key->shape = first->value;
	for (first++; first < end && first->kind == EVENT_WORD; first++) {
		if (count == MEMO_WORDS)
			return NULL;
		key->words[count++] = first->value;
		*hash = (*hash << 11 | *hash >> 53) + first->value;
	}
	key->word_count = (uint32_t)count;
	*hash = (*hash ^ *hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	return first;
}

static inline bool recall(struct bytes *text, const struct remembered *known, const union key *key)
{
	uint64_t difference = !known->length;

	for (size_t at = 0; at < COUNT_OF(key->pairs); at++)
		difference |= known->key.pairs[at] ^ key->pairs[at];
	if (difference || (text->capacity - text->size < MEMO_TEXT_BYTES &&
			   !bytes_reserve(text, MEMO_TEXT_BYTES)))
		return false;
	memcpy(text->data + text->size, known->text, MEMO_TEXT_BYTES);
	text->size += known->length;
	return true;
}

/* Returns the event after the set at @first. @text may be NULL. */
static const struct event *format_anew(struct bytes *text, const struct session *session,
				       const struct event *first, const struct event *end)
{
	uint32_t words[VALUE_WORD_LIMIT];
	struct value_reader set = { 0 };
	const struct value_shape *shape =
		values_next_set(session->catalog->shapes, &first, end, words, &set);

	if (text)
		format_shape(text, shape, words, set.words_left, session->options->demangle);
	return first;
}

static const struct event *format_set(struct bytes *text, const struct session *session,
				      struct value_memo *memo, const struct event *first,
				      const struct event *end)
{
	const size_t start = text->size;
	struct remembered *known;
	const struct event *next;
	union key key;
	uint64_t hash;

	if (!memo || !(next = read_key(&key, &hash, first, end)))
		return format_anew(text, session, first, end);
	known = &memo->sets[hash >> (64 - MEMO_BITS)];
	if (recall(text, known, &key))
		return next;
	format_shape(text, &session->catalog->shapes[key.shape], key.words, key.word_count,
		     session->options->demangle);
	if (text->size > start && text->size - start <= MEMO_TEXT_BYTES) {
		known->key = key;
		known->length = text->size - start;
		memcpy(known->text, text->data + start, known->length);
	}
	return next;
}

void format_roles(const struct value_texts *texts, const struct session *session,
		  struct value_memo *memo, const struct event *first, const struct event *end)
{
	while (first < end && first->kind == EVENT_VALUES) {
		const struct value_shape *shape = &session->catalog->shapes[first->value];
		struct bytes *text = shape->role < SHAPE_ROLES && shape->field_count ?
					     texts->of_role[shape->role] :
					     NULL;

		if (text && text->size)
			bytes_put(text, ", ", 2);
		first = text ? format_set(text, session, memo, first, end) :
			       format_anew(NULL, session, first, end);
	}
}

void format_values(struct bytes *text, const struct session *session, const struct event *first,
		   const struct event *end, enum shape_role role)
{
	struct value_texts texts = { 0 };

	texts.of_role[role] = text;
	format_roles(&texts, session, NULL, first, end);
}
