/* Lines on standard error. Each names the thing, the cause and, where there is one, the next step.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Prints "weft: ", the text with its control characters made visible, and a newline. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, then exits with status 1. */
void die(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));
void die_of_no_memory(void) __attribute__((noreturn));

/* From now on lines are appended to @path; those of die() go to standard error as well. */
void message_log_to(const char *path);

/* Until it is called with NULL, what this thread says goes to @file instead, without "weft: ". */
void message_divert(FILE *file);

/* Until it is called with NULL, @take gets every thread's lines. A fatal one is then printed. */
void message_intercept(void (*take)(const char *text, bool fatal));

/* Returns a copy of @text that is safe on a terminal: what is not visible becomes \xNN. */
char *printable(const char *text);
char *make_printable(char *text); /* the same, and takes over @text */
