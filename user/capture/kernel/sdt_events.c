/* Defines SDT probes in uprobe_events. A definition does nothing until a perf event is opened. */
#include "user/capture/kernel/sdt_events.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sdt_operand.h"
#include "user/base/message.h"
#include "user/capture/bpf/loader.h"
#include "user/capture/kernel/program_files.h"
#include "user/capture/kernel/tracefs.h"
#include "user/plan/sdt_choice.h"

#define DEFINITIONS "uprobe_events"

static const char *const argument_names[SDT_ARGUMENT_LIMIT] = {
	"arg1", "arg2", "arg3", "arg4",	 "arg5",  "arg6",
	"arg7", "arg8", "arg9", "arg10", "arg11", "arg12",
};

/* Takes over @line. Returns 0 or a negative errno. */
static int command(char *line)
{
	int fd = tracefs_open(O_WRONLY | O_APPEND, DEFINITIONS);
	int error = fd < 0 || write(fd, line, strlen(line)) < 0 ? -errno : 0;

	close(fd);
	free(line);
	return error;
}

/* A group is named for its recorder's pid namespace and pid. */
static char *group_prefix(void)
{
	return must_format("weft_%x_", loader_pid_namespace());
}

/* A recorder that is killed leaves its definitions. */
static void remove_orphans(void)
{
	char *text = tracefs_read(DEFINITIONS), *prefix = group_prefix();

	for (char *rest = text; rest && *rest;) {
		char *line = strsep(&rest, "\n"), *name = strchrnul(strsep(&line, " "), ':');

		if (*name++ && !strncmp(name, prefix, strlen(prefix)) &&
		    kill((pid_t)strtol(name + strlen(prefix), NULL, 10), 0) && errno == ESRCH)
			command(must_format("-:%s", name));
	}
	free(prefix);
	free(text);
}

/* Returns 0 if the file does not hold @address. */
static uint64_t file_offset(const struct image *image, uint64_t address)
{
	const GElf_Phdr *segment = image_segment(image, address);

	return segment ? address - segment->p_vaddr + segment->p_offset : 0;
}

/* Returns 0 unless exactly one address has that name. */
static uint64_t find_variable(const struct image *image, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_find_section(image->elf, ".symtab", &header) ?:
				   elf_find_section(image->elf, ".dynsym", &header);
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	uint64_t address = 0;
	GElf_Sym symbol;

	for (int at = 0; symbols && gelf_getsym(symbols, at, &symbol); at++) {
		if (strcmp(elf_strptr(image->elf, header.sh_link, symbol.st_name) ?: "", name) != 0)
			continue;
		if (address && address != symbol.st_value)
			return 0;
		address = symbol.st_value;
	}
	return address;
}

/* The kernel finds "@+OFFSET" as if the whole file were mapped as the probe's code is. */
static char *fetch_of(const struct image *image, const struct sdt_probe *probe, const char *operand)
{
	char *symbol, *fetch = arch_sdt_operand(operand, &symbol);
	uint64_t address = symbol && fetch ? find_variable(image, symbol) : 0;

	if (symbol) {
		uint64_t offset = fetch ? strtoll(fetch, NULL, 10) + address - probe->address +
						  file_offset(image, probe->address) :
					  0;

		free(fetch);
		fetch = address ? must_format("@+%#" PRIx64, offset) : NULL;
	}
	free(symbol);
	return fetch;
}

/* @text is such as "-4@OPERAND" or "8f@OPERAND". Writes its part of the definition to @line. */
static struct value_field add_argument(FILE *line, const struct image *image,
				       const struct sdt_probe *probe, const char *text,
				       const char *name)
{
	char *rest, *fetch = NULL;
	long size = strtol(text, &rest, 10), bytes = labs(size);
	bool is_float = *rest == 'f';
	struct value_field field = { name, .type = VALUE_UNSIGNED, .size = (uint8_t)bytes };

	if (rest[is_float] == '@' && bytes && bytes <= 8 && !(bytes & (bytes - 1)))
		fetch = fetch_of(image, probe, rest + is_float + 1);
	if (!fetch || (is_float && bytes < 4)) {
		free(fetch);
		return (struct value_field){ name, "?", .type = VALUE_LABEL };
	}
	fprintf(line, " %s=%s:u%ld", name, fetch, 8 * bytes);
	free(fetch);
	if (is_float)
		field.type = VALUE_FLOAT;
	else if (size < 0)
		field.type = VALUE_SIGNED;
	else if (size == 8)
		field.type = VALUE_INTEGER; /* it may be a pointer */
	return field;
}

/* Cuts it off the front of *@rest. A space after a comma lies within an operand. */
static char *next_argument(char **rest)
{
	char *start = *rest + strspn(*rest, " "), *end = start;

	while (*end && (*end != ' ' || end[-1] == ','))
		end++;
	*rest = end + (*end != '\0');
	*end = '\0';
	return start;
}

static int define(sdt_events *events, const struct program_file *file,
		  const struct sdt_probe *probe)
{
	const struct image *image = module_image(file->module);
	char *prefix = group_prefix(), *arguments = must_strdup(probe->arguments), *text;
	char *rest = arguments;
	struct sdt_event event = {
		must_strdup(probe->name),
		.tracepoint = must_format("%s%d/sdt%zu", prefix, getpid(), events->count),
	};
	size_t size;
	FILE *line = open_memstream(&text, &size);

	if (!line)
		die_of_no_memory();
	fprintf(line, "p:%s /proc/self/fd/%d:%#" PRIx64, event.tracepoint, file->fd,
		file_offset(image, probe->address));
	if (probe->semaphore && file_offset(image, probe->semaphore))
		fprintf(line, "(%#" PRIx64 ")", file_offset(image, probe->semaphore));
	for (char *word = next_argument(&rest); *word && event.field_count < SDT_ARGUMENT_LIMIT;
	     word = next_argument(&rest)) {
		event.fields[event.field_count] =
			add_argument(line, image, probe, word, argument_names[event.field_count]);
		event.field_count++;
	}
	fclose(line);
	array_push(events, event);
	free(arguments);
	free(prefix);
	return command(text);
}

static bool define_in(sdt_events *events, const struct program_file *file,
		      const struct record_options *options)
{
	sdt_list probes = sdt_choose(&options->plan, file->module);
	int error = 0;

	for (size_t at = 0; at < probes.count && !error; at++) {
		error = define(events, file, &probes.items[at]);
		if (error)
			say("cannot trace %s in %s: %s", probes.items[at].name,
			    module_path(file->module),
			    error == -ENOENT ? "it needs a kernel with CONFIG_UPROBE_EVENTS" :
					       strerror(-error));
	}
	sdt_free(&probes);
	return !error;
}

bool sdt_events_define(sdt_events *events, const struct record_options *options)
{
	struct module_cache *cache = module_cache_create(NULL);
	program_files files = program_files_open(options, cache);
	bool defined = true;

	remove_orphans();
	array_for_each(file, &files)
		defined = defined && define_in(events, file, options);
	program_files_close(&files);
	module_cache_destroy(cache);
	return defined;
}

void sdt_events_remove(sdt_events *events)
{
	array_for_each(event, events) {
		command(must_format("-:%s", event->tracepoint));
		free(event->tracepoint);
		free(event->name);
	}
	array_free(events);
}
