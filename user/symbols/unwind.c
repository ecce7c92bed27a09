/*
 * Finds and reads the entries of .eh_frame. libdw answers for one address at a time, and gives
 * neither an entry's extent nor its landing pads.
 */
#include "user/symbols/unwind.h"

#include "user/symbols/cursor.h"

/* The search table of .eh_frame_hdr: pairs of distances from the header, sorted by the first. */
struct index {
	const uint8_t *pairs;
	uint64_t base;
	size_t count;
};

enum {
	PAIR_CODE,
	PAIR_ENTRY,
	PAIR_BYTES = 8
};

static struct index read_index(const struct image *image)
{
	struct index index = { .base = image->unwind_index.p_vaddr };
	struct cursor cursor = cursor_at(image, index.base);
	uint8_t version = cursor_fixed(&cursor, 1);
	uint8_t frames_encoding = cursor_fixed(&cursor, 1);
	uint8_t count_encoding = cursor_fixed(&cursor, 1);
	uint8_t pair_encoding = cursor_fixed(&cursor, 1);
	uint64_t count;

	cursor_encoded(&cursor, frames_encoding);
	count = cursor_encoded(&cursor, count_encoding);
	if (index.base && version == 1 && pair_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    count <= cursor.left / PAIR_BYTES) {
		index.pairs = cursor.bytes;
		index.count = count;
	}
	return index;
}

static uint64_t index_address(const struct index *index, size_t pair, size_t half)
{
	int32_t distance;

	memcpy(&distance, index->pairs + pair * PAIR_BYTES + half * sizeof(distance),
	       sizeof(distance));
	return index->base + distance;
}

/* A cursor over the entry at @address, behind its length. */
static struct cursor open_entry(const struct image *image, uint64_t address)
{
	struct cursor cursor = cursor_at(image, address);

	cursor_limit(&cursor, cursor_fixed(&cursor, 4));
	return cursor;
}

void unwind_list(const struct image *image, address_list *entries)
{
	struct index index = read_index(image);
	GElf_Shdr section;

	for (size_t i = 0; i < index.count; i++)
		array_push(entries, index_address(&index, i, PAIR_ENTRY));
	if (index.count || !elf_find_section(image->elf, ".eh_frame", &section))
		return;

	for (uint64_t at = section.sh_addr; at - section.sh_addr < section.sh_size;) {
		struct cursor cursor = open_entry(image, at);

		if (cursor_fixed(&cursor, 4))
			array_push(entries, at);
		if (cursor.failed)
			break;
		at = cursor.address + cursor.left;
	}
}

struct encodings {
	bool augmented;
	uint8_t code;
	uint8_t handlers;
};

static void read_augmentation(struct cursor data, const char *letters, struct unwind_entry *entry,
			      struct encodings *encodings)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			encodings->code = cursor_fixed(&data, 1);
		else if (*letters == 'L')
			encodings->handlers = cursor_fixed(&data, 1);
		else if (*letters == 'P')
			cursor_encoded(&data, cursor_fixed(&data, 1));
		else if (*letters == 'S')
			entry->is_signal_frame = true;
	}
}

static bool read_common(const struct image *image, uint64_t address, struct unwind_entry *entry,
			struct encodings *encodings)
{
	struct cursor cursor = open_entry(image, address);
	uint32_t id = cursor_fixed(&cursor, 4);
	uint8_t version = cursor_fixed(&cursor, 1);
	const char *letters = (const char *)cursor.bytes;

	if (id || cursor.failed || !cursor_skip(&cursor, strnlen(letters, cursor.left) + 1))
		return false;
	entry->code_factor = cursor_leb128(&cursor, false);
	entry->data_factor = (int64_t)cursor_leb128(&cursor, true);
	entry->return_column =
		version == 1 ? cursor_fixed(&cursor, 1) : cursor_leb128(&cursor, false);
	*encodings = (struct encodings){ .augmented = *letters == 'z', .handlers = DW_EH_PE_omit };
	if (encodings->augmented) {
		uint64_t size = cursor_leb128(&cursor, false);

		read_augmentation(cursor, letters, entry, encodings);
		cursor_skip(&cursor, size);
	}
	entry->common_program = cursor.address;
	entry->common_end = cursor.address + cursor.left;
	return !cursor.failed;
}

bool unwind_read(const struct image *image, uint64_t address, struct unwind_entry *entry)
{
	struct cursor cursor = open_entry(image, address);
	uint64_t common = cursor.address;
	struct encodings encodings;

	*entry = (struct unwind_entry){ .address = address, .next = cursor.address + cursor.left };
	common -= cursor_fixed(&cursor, 4);
	if (cursor.failed || !read_common(image, common, entry, &encodings))
		return false;
	entry->start = cursor_encoded(&cursor, encodings.code);
	entry->end = entry->start + cursor_encoded(&cursor, encodings.code & 0x0f);
	if (encodings.augmented) {
		uint64_t size = cursor_leb128(&cursor, false);
		struct cursor data = cursor;

		if (encodings.handlers != DW_EH_PE_omit)
			entry->handlers = cursor_encoded(&data, encodings.handlers);
		cursor_skip(&cursor, size);
	}
	entry->program = cursor.address;
	return !cursor.failed && entry->start < entry->end;
}

bool unwind_find(const struct image *image, uint64_t address, struct unwind_entry *entry)
{
	struct index index = read_index(image);
	size_t low = 0;
	size_t high = index.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (index_address(&index, middle, PAIR_CODE) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && unwind_read(image, index_address(&index, low - 1, PAIR_ENTRY), entry) &&
	       entry->start <= address && address < entry->end;
}

void unwind_read_landing_pads(const struct image *image, const struct unwind_entry *entry,
			      address_list *pads)
{
	struct cursor cursor = cursor_at(image, entry->handlers);
	uint64_t base = entry->start;
	uint8_t encoding;

	if (!entry->handlers)
		return;
	encoding = cursor_fixed(&cursor, 1);
	if (encoding != DW_EH_PE_omit)
		base = cursor_encoded(&cursor, encoding);
	if (cursor_fixed(&cursor, 1) != DW_EH_PE_omit)
		cursor_leb128(&cursor, false); /* the table of types */
	encoding = cursor_fixed(&cursor, 1);
	cursor_limit(&cursor, cursor_leb128(&cursor, false));

	while (cursor.left) {
		uint64_t pad;

		cursor_encoded(&cursor, encoding); /* the calls that it serves: start and size */
		cursor_encoded(&cursor, encoding);
		pad = cursor_encoded(&cursor, encoding);
		cursor_leb128(&cursor, false); /* the action */
		if (pad)
			array_push(pads, base + pad);
	}
}
