/* The terminal: lines of coloured text, keys, a prompt and a window with a list. */
#pragma once

#include <curses.h>
#include <stdbool.h>
#include <stddef.h>

#define KEY_ESCAPE 27
#define KEY_LEAVE (KEY_MAX + 1) /* Ctrl-C, or the terminal has hung up */

/* Returns false if the type of terminal is unknown. */
bool screen_open(void);
void screen_close(void);

/* Also before it is open. */
int screen_columns(void);

/* Gives the terminal to another program, until the next refresh. */
void screen_lend(void);

/* Waits for so long, or for ever if that is negative; ERR if no key came. Enter is '\n'. */
int screen_key(int timeout_ms);

struct screen_line {
	const char *text; /* up to a NUL or a newline, with the styles of user/output/output.h */
	attr_t style; /* any but A_NORMAL replaces those */
	size_t shift; /* columns that are left out at the start */
	const char *match; /* is underlined wherever it stands; or NULL */
};

void screen_put(int row, struct screen_line line);

/* Lets the user edit @text on the last row. The caller frees the result; NULL if cancelled. */
char *screen_prompt(const char *label, const char *text);

/* Draws a window over the rest, scrolled so that line @current shows; @marked inverts that. */
void screen_window(const char *const *lines, size_t count, size_t current, bool marked);
