/* Builds one record in memory: a header, then checksummed zstd frames. */
#pragma once

#include <zstd.h>

#include "format/bytes.h"
#include "format/layout.h"

enum packing {
	PACK_REPEATS, /* find repeated runs, then code what is left */
	PACK_NOISE, /* Huffman coding alone: searching noise is slow and finds nothing */
	PACKINGS
};

/* All zeroes is a new one. It keeps its memory from record to record. */
struct packer {
	ZSTD_CCtx *contexts[PACKINGS];
	struct bytes record; /* fails if anything did */
	struct packer *next_idle;
};

void packer_begin(struct packer *packer);
void packer_add_frame(struct packer *packer, const void *data, size_t size, enum packing packing);

/* Sets the payload's size in @summary, and writes the header. */
void packer_end(struct packer *packer, struct record_summary *summary);

void packer_free(struct packer *packer);
