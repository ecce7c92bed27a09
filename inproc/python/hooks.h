/* The two ways to learn of an interpreter's calls, and what both do with them. */
#pragma once

#include "arch_inproc.h"
#include "format/likely.h"
#include "inproc/lane.h"
#include "inproc/python/greenlets.h"
#include "inproc/python/names.h"
#include "inproc/python/values.h"

#pragma GCC visibility push(hidden)

/* Up to 3.11. The second is for when the program is about to set a profiler of its own. */
void profiling_start(void);
void profiling_make_room(void);

/* In every version. */
void profiling_watch_setprofile(void);

/* From 3.12 on. The second is for when the program is about to register a callback. */
void monitoring_start(void);
void monitoring_make_room(void);

void append_step_slowly(uint32_t code, uintptr_t address);

static inline void append_step(uint64_t mark, const struct py_frame *frame, enum python_step step)
{
	uint32_t code = raw_code(RAW_PYTHON_STEP, mark_number(mark));

	if (!arch_append_fast(code, (uintptr_t)frame | step, NULL, 0))
		append_step_slowly(code, (uintptr_t)frame | step);
}

/* As with C, the calls that a library makes are left out, but not those back into the program. */
static inline bool shows_library_calls_of(const struct py_object *code)
{
	return python.settings.nest_libcall ||
	       (code && (mark_if_known(code) & (MARK_KNOWN | MARK_LIBRARY)) == MARK_KNOWN);
}

static inline bool is_shown(uint64_t mark, const struct py_frame *frame)
{
	const struct py_frame *caller;

	if (!(mark & MARK_LIBRARY))
		return true;
	caller = frame_caller(frame);
	return !python.settings.no_libcall &&
	       shows_library_calls_of(caller ? frame_code(caller) : NULL);
}

/* Returns the mark of @code, which is that of @frame. @result is for STEP_RETURN and STEP_YIELD. */
static inline __attribute__((always_inline)) uint64_t take_step(struct py_frame *frame,
								struct py_object *code,
								enum python_step step,
								struct py_object *result)
{
	uint64_t mark = mark_if_known(code) ?: names_mark(frame);
	bool is_recorded =
		is_shown(mark, frame) && (mark_number(mark) || (mark = names_define(frame)));

	if (unlikely(python.has_greenlets))
		greenlets_follow(frame, is_recorded, !python_step_pushes(step));
	if (!is_recorded)
		return mark;
	if (mark_wants(mark))
		values_append_step(mark, frame, step, result);
	else
		append_step(mark, frame, step);
	return mark;
}

/* @callable may be anything. Call only if the library calls of its caller are shown. */
static inline void take_builtin_step(struct py_object *callable, enum python_step step)
{
	uint64_t mark = names_mark_builtin(callable);

	if (unlikely(python.has_greenlets) && mark)
		greenlets_follow_builtin();
	if (mark_wants(mark))
		values_append_step(mark, NULL, step, NULL);
	else if (mark)
		append_step(mark, NULL, step);
}

#pragma GCC visibility pop
