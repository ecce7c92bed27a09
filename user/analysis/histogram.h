/* How many calls took how long, in buckets so narrow that a percentile is right within 1%. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "format/likely.h"

/* Each doubling of time has a page of buckets. Below two pages' worth, each is a nanosecond. */
#define HISTOGRAM_PAGE_BITS 6
#define HISTOGRAM_PAGE_BUCKETS (1u << HISTOGRAM_PAGE_BITS)
#define HISTOGRAM_PAGES (64 - HISTOGRAM_PAGE_BITS + 1)

/* All zeroes is an empty one. */
struct histogram {
	uint64_t **pages; /* each is made when it is first needed */
};

static inline size_t histogram_bucket(uint64_t duration_ns)
{
	unsigned shift = 63 - HISTOGRAM_PAGE_BITS -
			 (unsigned)__builtin_clzll(duration_ns | HISTOGRAM_PAGE_BUCKETS);

	return ((size_t)shift << HISTOGRAM_PAGE_BITS) + (duration_ns >> shift);
}

/* The least time in a bucket. */
uint64_t histogram_bucket_ns(size_t bucket);

void histogram_make_page(struct histogram *histogram, size_t page);

static inline void histogram_add(struct histogram *histogram, uint64_t duration_ns)
{
	size_t bucket = histogram_bucket(duration_ns), page = bucket >> HISTOGRAM_PAGE_BITS;

	if (unlikely(!histogram->pages || !histogram->pages[page]))
		histogram_make_page(histogram, page);
	histogram->pages[page][bucket % HISTOGRAM_PAGE_BUCKETS]++;
}

uint64_t histogram_count(const struct histogram *histogram, size_t bucket);

/* The middle of the bucket that holds the @rank'th shortest call, counting from 1. */
uint64_t histogram_rank_ns(const struct histogram *histogram, uint64_t rank);

void histogram_free(struct histogram *histogram);
