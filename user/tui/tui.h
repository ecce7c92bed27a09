/* weft tui: the views of a trace, to move about in on a terminal. */
#pragma once

#include "user/output/view.h"

struct tui_options {
	bool starts_with_report;
	const char *filters; /* those of the command line, as one would type them */
	/* Says what is wrong and returns NULL on bad input. What it returns lasts. */
	const struct session_options *(*parse_filters)(void *context, const char *text);
	void *context;
};

/* Says what is wrong and returns false if there is no terminal that will do. */
bool tui_is_possible(void);

/* It opens sessions of its own on the trace of @session. */
bool tui_run(const struct session *session, const struct view_options *view,
	     const struct tui_options *options);

/* Messages are held from tui_run() until this, so that closing @session repeats none of them. */
void tui_say_messages(void);
