/* Where the characters of UTF-8 begin, and which of them may be shown as they are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool continues_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The length of the UTF-8 character at @at; 0 if it is none, a control, or turns text around. */
size_t visible_length(const uint8_t *at, size_t left);

size_t count_characters(const char *text);

/*
 * The length of the blank at @text, or 0. Text that was copied from a page has no-break spaces, and
 * files that were joined have a byte order mark in the middle.
 */
size_t blank_length(const char *text);
