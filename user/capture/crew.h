/* Threads that share out the items of one job after another. They start when first needed. */
#pragma once

#include <stddef.h>

/* @member is 0 for the caller of crew_run(), and below crew_size() for the others. */
typedef void crew_job_fn(void *context, size_t member, size_t item);

struct crew;

struct crew *crew_create(void);
void crew_limit(struct crew *crew, size_t size); /* before its first job; 0 does nothing */
size_t crew_size(const struct crew *crew);

/* Runs every item, on at most @members threads, and returns when all are done. */
void crew_run(struct crew *crew, size_t members, size_t items, crew_job_fn *job, void *context);
