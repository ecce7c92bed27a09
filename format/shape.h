/* A shape as an entry of the catalog, both ways. */
#pragma once

#include "format/bytes.h"
#include "format/value.h"

void shape_put(struct bytes *entry, const struct value_shape *shape);

/*
 * The fields are one allocation, which the caller frees; strings point into @entry. A shape that
 * makes no sense, or is of a later version, comes back without fields.
 */
struct value_shape shape_scan(struct scanner *entry, bool *lacked_memory);
