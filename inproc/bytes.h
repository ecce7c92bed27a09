/* Bytes and text without libc, whose functions may be traced, replaced or not yet ready. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h> /* memcpy, memset, memcmp and strlen are this library's own */

#pragma GCC visibility push(hidden)

/* Returns what follows @prefix in @text, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);

/* These return the end of what they wrote, where they put a NUL. */
char *put_text(char *out, const char *text);
char *put_number(char *out, uint32_t number, unsigned base, unsigned min_digits);

uint32_t read_hex(const char *text, unsigned digits);

#pragma GCC visibility pop
