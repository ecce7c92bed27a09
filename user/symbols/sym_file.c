/* Reads lines of "OFFSET [SIZE] TYPE NAME", after comments of which one may give the build id. */
#include "user/symbols/sym_file.h"

#include <stdio.h>
#include <string.h>

#define BUILD_ID_COMMENT "# build-id: "

bool sym_line_parse(const char *text, struct sym_line *line)
{
	char *rest;

	*line = (struct sym_line){ .address = strtoull(text, &rest, 16) };
	if (rest == text || strlen(rest) < 4)
		return false;
	if (rest[2] != ' ')
		line->size = strtoul(rest, &rest, 16);
	if (strlen(rest) < 4)
		return false;
	line->type = rest[1];
	line->name = rest + 3;
	return true;
}

static void add_line(struct symbol_table *table, const char *text, uint64_t base)
{
	struct sym_line line;

	if (!sym_line_parse(text, &line) || !strchr("TtWw", line.type))
		return;
	symbol_table_add(table, (struct symbol){
					.name = line.name,
					.address = base + line.address,
					.size = line.size,
					.scope = line.type == 't' ? SCOPE_LOCAL : SCOPE_GLOBAL,
				});
}

bool sym_file_add_symbols(const struct debug_search *search, struct symbol_table *table)
{
	char *path = must_format("%s/%s.sym", search->folder, basename(search->path));
	FILE *file = fopen(path, "re");
	size_t count_before = table->symbols.count;
	size_t capacity = 0;
	char *line = NULL;

	free(path);
	if (!file)
		return false;
	while (getline(&line, &capacity, file) > 0) {
		line[strcspn(line, "\r\n")] = 0;
		if (!strncmp(line, BUILD_ID_COMMENT, strlen(BUILD_ID_COMMENT)) &&
		    strcmp(line + strlen(BUILD_ID_COMMENT), search->build_id) != 0)
			break;
		add_line(table, line, search->image ? search->image->start : 0);
	}
	free(line);
	fclose(file);
	return table->symbols.count > count_before;
}
