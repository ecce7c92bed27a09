/* Parses the numbers of a command line. Each returns false for bad text, or on overflow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool parse_count(const char *text, uint64_t *count);

/* As "1.5ms". A bare number is in @default_unit_ns. */
bool parse_duration(const char *text, uint64_t default_unit_ns, uint64_t *duration_ns);

/* As "64K" or "1.5GB", in powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
