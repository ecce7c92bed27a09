/* Stands in for weft tui, in a build without ncurses. */
#include "user/base/features.h"
#include "user/base/message.h"
#include "user/tui/tui.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

bool tui_is_possible(void)
{
	say("tui needs %s", feature_missing("tui"));
	return false;
}

void tui_say_messages(void)
{
}

bool tui_run(const struct session *session, const struct view_options *view,
	     const struct tui_options *options)
{
	return false;
}
/* NOLINTEND(misc-unused-parameters) */
