/* Offers every column that the table has for this trace. */
#include "user/tui/field_menu.h"

#include "user/output/columns.h"
#include "user/tui/screen.h"

#define HEAD_LINES 2
#define CHECK_AT 2

static char *list_checked(const struct columns *offered, const sentence_list *lines)
{
	char *list = NULL;

	for (size_t i = 0; i < offered->count; i++) {
		char *shorter = list;

		if (lines->items[HEAD_LINES + i][CHECK_AT] == ' ')
			continue;
		list = must_format("%s%s%s", shorter ?: "", shorter ? "," : "",
				   offered->chosen[i]->name);
		free(shorter);
	}
	return list ?: must_strdup("none");
}

char *field_menu_run(struct pane *pane)
{
	const struct columns *shown = pane->kind->columns(pane);
	sentence_list lines = { 0 };
	size_t current = HEAD_LINES;
	struct columns offered;
	char *list = NULL;
	int key = ERR;

	columns_choose(&offered, shown->kind, "all", NULL);
	array_push(&lines, must_strdup("Space checks, Enter applies, q cancels"));
	array_push(&lines, must_strdup(""));
	for (size_t i = 0; i < offered.count; i++) {
		bool is_shown = false;

		for (size_t at = 0; at < shown->count; at++)
			is_shown |= shown->chosen[at] == offered.chosen[i];
		array_push(&lines,
			   must_format("[ %c ] %s", is_shown ? 'x' : ' ', offered.chosen[i]->name));
	}
	while (key != '\n' && key != 'q' && key != 'f' && key != KEY_ESCAPE && key != KEY_LEAVE) {
		current += (key == 'j' || key == KEY_DOWN) && current + 1 < lines.count;
		current -= (key == 'k' || key == KEY_UP) && current > HEAD_LINES;
		if (key == ' ')
			lines.items[current][CHECK_AT] ^= 'x' ^ ' ';
		pane_draw(pane);
		screen_window((const char *const *)lines.items, lines.count, current, true);
		key = screen_key(-1);
	}
	if (key == '\n')
		list = list_checked(&offered, &lines);
	sentences_free(&lines);
	return list;
}
