/* A scope is a frame like those of -finstrument-functions. A name is known by its hash. */
#include "user/capture/annotations.h"

#include <string.h>
#include <sys/param.h>

#include "user/capture/plain.h"

/* From a frame's top to just below its return address: above all that its callees use. */
#define SCOPE_BELOW_TOP (2 * sizeof(uint64_t) - SCOPE_ABOVE_SLOT)

size_t annotations_take(struct annotation_taker *taker, const struct pair_run *run, uint32_t value)
{
	const size_t length = value % (1 << ANNOTATION_LENGTH_BITS),
		     left = run->end - run->next - 1;
	size_t room;

	taker->request = value >> ANNOTATION_LENGTH_BITS;
	taker->is_cut = length > WEFT_TEXT_BYTES;
	taker->length = MIN(length, WEFT_TEXT_BYTES);
	room = MIN(annotation_bytes(taker->length) / RAW_BYTES, left);
	for (size_t at = 0; at < room; at++)
		memcpy((char *)&taker->raw + at * RAW_BYTES, run->next + 1 + at, RAW_BYTES);
	return room;
}

static struct annotation_name find_name(struct annotation_taker *taker)
{
	const size_t length = taker->request == WEFT_MARK_ ? 0 : taker->length;
	uint64_t hash = stack_hash_add(length, taker->request << 8 | 1u << 16), word;
	struct known_name *known;

	for (size_t at = 0; at < length; at += sizeof(word)) {
		memcpy(&word, taker->raw.text + at, sizeof(word));
		if (length - at < sizeof(word))
			word <<= 8 * (sizeof(word) - (length - at));
		hash = stack_hash_add(hash, word);
	}
	known = &taker->names[hash >> (64 - KNOWN_NAME_BITS)];
	if (known->hash != hash) {
		taker->raw.text[taker->length] = '\0';
		*known = (struct known_name){
			hash, catalog_annotation(taker->catalog, taker->request, taker->raw.text)
		};
	}
	return known->name;
}

static void begin_scope(struct nesting *nesting, uint32_t function, uint64_t top, uint64_t sp)
{
	const struct frame *host = stack_top(nesting->pairing->current);
	struct frame frame = { MAX(top - SCOPE_BELOW_TOP, sp + SCOPE_ABOVE_SLOT), function,
			       FRAME_SCOPE, annotation_tag(top), (uint32_t)top };

	/* Within a function that reports itself, it counts as inlined there. */
	if (frame_is_scope(host) && host->sp <= frame.sp)
		frame.call_site = host->call_site;
	if (frame_is_scope(host) && host->sp < frame.sp)
		frame.kind = FRAME_NAMED_SCOPE;
	nesting_push(nesting, EVENT_ENTRY, frame);
}

void annotations_apply(struct annotation_taker *taker, struct nesting *nesting, uint64_t sp)
{
	struct annotation_name name;
	struct values values;

	if (taker->request == WEFT_END_ || taker->request > WEFT_COUNTER_REAL_)
		return;
	name = find_name(taker);
	if (taker->request == WEFT_BEGIN_) {
		begin_scope(nesting, name.function, taker->raw.value, sp);
		return;
	}
	nesting_emit(nesting, EVENT_MARK, name.function);
	values_begin(&values, name.shape);
	if (taker->request == WEFT_MARK_)
		values_put_string(&values, taker->raw.text, taker->length, taker->is_cut);
	else
		values_put_number(&values, taker->raw.value, sizeof(taker->raw.value));
	nesting_attach(nesting, &values);
}
