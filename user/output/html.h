/* --format=html: the text that a terminal would get, as a page. */
#pragma once

#include "format/bytes.h"

#define HTML_START                                      \
	"<html>\n<head><meta charset='utf-8'></head>\n" \
	"<body style='background-color:black;color:white;'>\n<pre>\n"
#define HTML_END "</pre>\n</body>\n</html>\n"

/* Appends @text with its markup characters escaped and its styles turned into spans. */
void html_put(struct bytes *page, const char *text, size_t size);
