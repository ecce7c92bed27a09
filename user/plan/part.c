/* Cuts a module's code into parts. */
#include "user/plan/part.h"

#include <string.h>

#include "arch.h"
#include "user/base/sorted.h"
#include "user/symbols/unwind.h"

/* A part is decoded into memory at once, and a gap can be a whole program. */
#define LONGEST_GAP (64 << 10)

struct range {
	uint64_t start, end;
	bool is_plt;
};

typedef ARRAY(struct range) range_list;

static int compare_ranges(const void *a, const void *b)
{
	return ORDER(((const struct range *)a)->start, ((const struct range *)b)->start);
}

static int compare_parts(const void *a, const void *b)
{
	return ORDER(((const struct part *)a)->start, ((const struct part *)b)->start);
}

static void add_range(const struct image *image, range_list *ranges, uint64_t start, uint64_t size,
		      const char *name)
{
	bool is_plt = !strncmp(name, ".plt", strlen(".plt")) || !strcmp(name, ".iplt");
	size_t held;

	image_bytes(image, start, &held);
	if (size && image_is_code(image, start))
		array_push(ranges,
			   (struct range){ start, start + (size < held ? size : held), is_plt });
}

/* An executable segment may hold constants too, so sections are believed where there are any. */
static void list_code_ranges(const struct image *image, range_list *ranges)
{
	GElf_Shdr header;
	size_t kept = 0;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			add_range(image, ranges, header.sh_addr, header.sh_size,
				  elf_section_name(image->elf, &header));
	if (!ranges->count)
		array_for_each(segment, &image->segments)
			add_range(image, ranges, segment->p_vaddr, segment->p_filesz, "");
	array_sort(ranges, compare_ranges);
	array_for_each(range, ranges)
		if (!kept || range->start >= ranges->items[kept - 1].end)
			ranges->items[kept++] = *range;
	ranges->count = kept;
}

static struct part part_of_entry(const struct image *image, const struct unwind_entry *entry)
{
	return (struct part){
		.start = entry->start,
		.end = entry->end < image->end ? entry->end : image->end,
		.unwind = entry->address,
		.unwind_next = entry->next,
	};
}

/* One for each unwind entry and each symbol, sorted. An end equal to the start is unknown. */
static void list_candidates(struct module *module, part_list *candidates)
{
	const struct image *image = module_image(module);
	address_list entries = { 0 };
	struct unwind_entry entry;

	unwind_list(image, &entries);
	array_for_each(address, &entries)
		if (unwind_read(image, *address, &entry) && entry.start < image->end)
			array_push(candidates, part_of_entry(image, &entry));
	array_free(&entries);

	array_for_each(symbol, &module_symbols(module)->symbols)
		if (symbol->address < image->end && symbol->size <= image->end - symbol->address)
			array_push(candidates, (struct part){ .start = symbol->address,
							      .end = symbol->address + symbol->size,
							      .symbol = symbol });
	array_sort(candidates, compare_parts);
}

/* Takes all the candidates that share the next start. */
static struct part take_merged(const struct part **next, const struct part *last)
{
	struct part part = **next;

	for (++*next; *next < last && (*next)->start == part.start; ++*next) {
		const struct part *other = *next;

		if (other->end > part.end)
			part.end = other->end;
		if (other->symbol && (!part.symbol || other->symbol < part.symbol))
			part.symbol = other->symbol;
		if (other->unwind) {
			part.unwind = other->unwind;
			part.unwind_next = other->unwind_next;
		}
	}
	if (part.symbol && part.symbol->kind == SYMBOL_DATA)
		part.kind = PART_DATA;
	return part;
}

static void add_gap(part_list *parts, uint64_t start, uint64_t end)
{
	for (; start < end; start += LONGEST_GAP)
		array_push(parts,
			   (struct part){
				   .start = start,
				   .end = end - start > LONGEST_GAP ? start + LONGEST_GAP : end,
				   .kind = PART_GAP,
			   });
}

/* Cuts @previous short where @part begins within it, and hands the rest over. */
static void split(struct part *previous, struct part *part)
{
	part->inner = true;
	if (part->end < previous->end)
		part->end = previous->end;
	if (!part->unwind) {
		part->unwind = previous->unwind;
		part->unwind_next = previous->unwind_next;
	}
	previous->end = part->start;
}

/* gcc may begin a function's unwind entry behind its patchable no-ops. */
static bool is_behind_padding(const struct image *image, const struct part *function,
			      const struct part *entry)
{
	struct instruction next = { .size = 0 };
	size_t size;
	const uint8_t *bytes = image_bytes(image, function->start, &size);

	if (entry->symbol || function->unwind || !function->symbol || entry->end != function->end)
		return false;
	for (size_t used = 0; function->start + used < entry->start; used += next.size)
		if (!arch_decode(bytes + used, size - used, function->start + used, &next) ||
		    (next.flow != FLOW_FILLER && next.flow != FLOW_LANDING))
			return false;
	return true;
}

static void cut_range(const struct image *image, struct range range, const part_list *candidates,
		      part_list *parts)
{
	const struct part *next =
		array_place(candidates, array_count_below(candidates, start, range.start));
	const struct part *last =
		array_place(candidates, array_count_below(candidates, start, range.end));
	uint64_t covered = range.start;

	while (next < last && !range.is_plt) {
		struct part part = take_merged(&next, last);
		bool is_label = part.symbol && part.symbol->kind == SYMBOL_LABEL && !part.unwind;
		struct part *outer = part.start < covered ? &parts->items[parts->count - 1] : NULL;

		if (outer && is_label)
			continue;
		if (outer && is_behind_padding(image, outer, &part)) {
			outer->unwind = part.unwind;
			outer->unwind_next = part.unwind_next;
			continue;
		}
		if (outer)
			split(outer, &part);
		add_gap(parts, covered, part.start);
		if (part.end == part.start)
			part.end = next < last ? next->start : range.end;
		if (part.end > range.end)
			part.end = range.end;
		array_push(parts, part);
		covered = part.end;
	}
	add_gap(parts, covered, range.end);
}

void parts_list_all(struct module *module, part_list *parts)
{
	part_list candidates = { 0 };
	range_list ranges = { 0 };

	list_code_ranges(module_image(module), &ranges);
	list_candidates(module, &candidates);
	array_for_each(range, &ranges)
		cut_range(module_image(module), *range, &candidates, parts);
	array_free(&candidates);
	array_free(&ranges);
}

void parts_list_gaps(const struct image *image, part_list *plt, part_list *rest)
{
	range_list ranges = { 0 };

	list_code_ranges(image, &ranges);
	array_for_each(range, &ranges)
		add_gap(range->is_plt ? plt : rest, range->start, range->end);
	array_free(&ranges);
}

static bool add_if_apart(part_list *parts, struct part part)
{
	size_t index = array_count_below(parts, start, part.end);

	if (part.start >= part.end || (index && parts->items[index - 1].end > part.start))
		return false;
	array_push(parts, part);
	array_sort(parts, compare_parts);
	return true;
}

void parts_add_one(const struct module *module, part_list *parts, uint64_t address, uint64_t size)
{
	const struct image *image = module_image(module);
	struct part part = { .start = address, .end = address + size };
	struct part padding = { .kind = PART_GAP };
	struct unwind_entry entry;

	if (!image_is_code(image, address))
		return;
	if (unwind_find(image, address, &entry))
		part = part_of_entry(image, &entry);
	padding.start = part.end;
	padding.end = (part.end + ARCH_FUNCTION_ALIGNMENT - 1) & -ARCH_FUNCTION_ALIGNMENT;
	if (add_if_apart(parts, part) && !unwind_find(image, padding.end - 1, &entry))
		add_if_apart(parts, padding);
}

struct part *parts_find(const part_list *parts, uint64_t address)
{
	size_t index = array_count_below(parts, start, address + 1);

	return index && address < parts->items[index - 1].end ? &parts->items[index - 1] : NULL;
}

bool part_is_named_cold(const struct part *part)
{
	return part->symbol &&
	       (strstr(part->symbol->name, ".cold") || strstr(part->symbol->name, ".__part."));
}
