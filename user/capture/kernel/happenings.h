/* The events that are built in, whichever source tells of them: scheduling and tasks. */
#pragma once

#include <sys/types.h>

#include "format/value.h"
#include "user/capture/catalog.h"
#include "user/capture/source.h"
#include "user/filter/happening.h"

struct happenings {
	struct catalog *catalog;
	const struct kernel_filter *wanted;
	bool outside_too; /* they are kept even where none of the program's functions is open */
	uint32_t functions[HAPPENING_COUNT];
	struct values values; /* for whatever is being posted */
};

/* It lasts as long as the recorder. */
struct happenings *happenings_create(struct catalog *catalog, const struct kernel_filter *wanted);

/* A function's number, which is kept in *@known, plus 1, from the first time on. */
uint32_t function_once(struct catalog *catalog, uint32_t *known, const char *name, uint32_t flags);

/* A post about @what. The trace lists only the events that have happened. */
struct post happening_post(struct happenings *happenings, enum happening what, enum post_kind kind,
			   uint64_t time_ns);

/* Likewise a shape's. Starts happenings->values with it. */
struct values *happening_values(struct happenings *happenings, uint32_t *known,
				const struct value_shape *shape);

#define SHAPE(role, ...)                                                       \
	{                                                                      \
		role, COUNT_OF(((const struct value_field[]){ __VA_ARGS__ })), \
			(const struct value_field[])                           \
		{                                                              \
			__VA_ARGS__                                            \
		}                                                              \
	}

/* @values may be NULL. */
void happening_send(struct roster *roster, uint32_t tid, const struct post *post,
		    const struct values *values);

/* Makes a thread known, in case no engine does. */
void happening_introduce(struct roster *roster, pid_t pid, pid_t tid, pid_t parent_pid,
			 uint64_t time_ns);
