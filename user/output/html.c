/* Translates styled text. */
#include "user/output/html.h"

#include "user/output/output.h"

#define SPAN(color) "<span style='color:" color "'>"

static const struct {
	const char *text;
	const char *html;
} translations[] = {
	{ "<", "&lt;" },
	{ ">", "&gt;" },
	{ "&", "&amp;" },
	{ STYLE_PLAIN, "</span>" },
	{ STYLE_GRAY, SPAN("gray") },
	{ STYLE_GREEN, SPAN("green") },
	{ STYLE_YELLOW, SPAN("yellow") },
	{ STYLE_RED, SPAN("red") },
	{ STYLE_BLUE, SPAN("dodgerblue") },
};

/* Returns how many bytes it took. */
static size_t put_special(struct bytes *page, const char *text, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(translations); i++) {
		size_t length = strlen(translations[i].text);

		if (length <= size && !memcmp(text, translations[i].text, length)) {
			bytes_put(page, translations[i].html, strlen(translations[i].html));
			return length;
		}
	}
	return 1;
}

void html_put(struct bytes *page, const char *text, size_t size)
{
	for (const char *end = text + size; text < end;) {
		const char *special = text;

		while (special < end && *special != '<' && *special != '>' && *special != '&' &&
		       *special != '\033')
			special++;
		bytes_put(page, text, (size_t)(special - text));
		text = special < end ?
			       special + put_special(page, special, (size_t)(end - special)) :
			       end;
	}
}
