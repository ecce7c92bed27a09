/* Reads .note.stapsdt. */
#include "user/symbols/sdt.h"

#include <string.h>

#define NOTE_TYPE 3
#define NOTE_STRINGS 3

struct note_head {
	uint64_t address, base, semaphore;
};

/* @base is where .stapsdt.base lies now: a tool may have moved the module since it was linked. */
static void add_probe(sdt_list *probes, const struct image *image, const char *note, size_t size,
		      uint64_t base)
{
	const char *strings[NOTE_STRINGS];
	size_t at = sizeof(struct note_head);
	struct note_head head;
	uint64_t shift;

	for (size_t i = 0; i < NOTE_STRINGS; i++) {
		if (at >= size || !memchr(note + at, '\0', size - at))
			return;
		strings[i] = note + at;
		at += strlen(strings[i]) + 1;
	}
	memcpy(&head, note, sizeof(head));
	shift = base && head.base ? base - head.base : 0;
	if (head.address && image_is_code(image, head.address + shift))
		array_push(probes,
			   (struct sdt_probe){ must_format("%s:%s", strings[0], strings[1]),
					       strings[2], head.address + shift,
					       head.semaphore ? head.semaphore + shift : 0 });
}

sdt_list sdt_read(const struct image *image)
{
	GElf_Shdr header;
	uint64_t base = elf_find_section(image->elf, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Scn *section = elf_find_section(image->elf, ".note.stapsdt", &header);
	Elf_Data *notes = section && image_is_native(image) ? elf_getdata(section, NULL) : NULL;
	size_t next = 0, name_at, note_at;
	sdt_list probes = { 0 };
	GElf_Nhdr note;

	while (notes && (next = gelf_getnote(notes, next, &note, &name_at, &note_at)))
		if (note.n_type == NOTE_TYPE)
			add_probe(&probes, image, (const char *)notes->d_buf + note_at,
				  note.n_descsz, base);
	return probes;
}

void sdt_free(sdt_list *probes)
{
	array_for_each(probe, probes)
		free(probe->name);
	array_free(probes);
}
