/*
 * What a Python interpreter tells the recorder. Its functions appear while it runs, so the target
 * numbers them itself and defines each in its lane, before the first event that uses the number.
 */
#pragma once

#include "format/counters.h"
#include "format/ring.h"

#define PYTHON_OLDEST_MINOR 9
#define PYTHON_NEWEST_MINOR 13

/*
 * The value of a RAW_PYTHON_STEP or a RAW_PYTHON_VALUES is a function's number. Its address is that
 * of the interpreter's frame, or 0 for a builtin, with one of these in the low bits.
 */
enum python_step {
	STEP_CALL,
	STEP_RETURN,
	STEP_RAISE, /* an exception leaves it */
	STEP_START, /* the call of a generator or a coroutine runs for the first time */
	STEP_RESUME,
	STEP_YIELD,
	STEP_RUNNING, /* steps were missed, and this is the innermost frame now; or none, with 0 */
	STEP_GREENLET, /* another runs: that with this outermost frame, or with 0 the thread's own
			*/
	STEP_MASK = 7
};

static inline bool python_step_pushes(enum python_step step)
{
	return step == STEP_CALL || step == STEP_START || step == STEP_RESUME;
}

/* The value of a RAW_PYTHON_GAP. */
enum python_gap {
	PYTHON_GAP_PROFILER,
	PYTHON_GAP_TOOLS,
	PYTHON_GAP_SUBINTERPRETER,
	PYTHON_GAP_LAYOUT,
	PYTHON_GAP_NUMBERS,
	PYTHON_GAPS
};

#define PYTHON_PAYLOAD_BYTES 2048
_Static_assert(PYTHON_PAYLOAD_BYTES <= LONGEST_PAYLOAD_BYTES, "it fits a block");

/* The payloads of RAW_PYTHON_FUNCTION and RAW_PYTHON_VALUES begin with their size, in 32 bits. */
struct python_function {
	uint32_t bytes;
	uint32_t line;
	uint32_t code_bytes;
	uint32_t is_library;
	char texts[]; /* its module, its qualified name and its file, each with a NUL */
};

/* What is recorded with the steps of a function. */
enum python_wants {
	WANTS_ARGUMENTS = 1 << 0,
	WANTS_RESULT = 1 << 1,
	WANTS_CALLER = 1 << 2,
	WANTS_FIRST_COUNTER = 1 << 3, /* and a bit for each of the others */
};

#define PYTHON_COUNTERS 5

enum python_value_type {
	PYTHON_NONE,
	PYTHON_BOOL, /* count: 0 or 1 */
	PYTHON_INT, /* data: 64 bits */
	PYTHON_HUGE_INT, /* count: its bits */
	PYTHON_FLOAT,
	PYTHON_STR, /* data: the start of its UTF-8; count: whether it goes on */
	PYTHON_BYTES,
	PYTHON_LIST, /* count: its length. Its first items follow, and then a PYTHON_END */
	PYTHON_TUPLE,
	PYTHON_DICT, /* the same, with each key and its value */
	PYTHON_END,
	PYTHON_SET, /* data: its type's name; count: its length */
	PYTHON_OBJECT, /* data: its type's name */
	PYTHON_CLASS, /* data: its name */
	PYTHON_UNKNOWN,

	/* These come before any argument or result. */
	PYTHON_CALLER, /* data: its file; count: the line */
	PYTHON_COUNTER, /* count: which; data: its values, or nothing if they could not be read */
};

#define PYTHON_NESTING_LIMIT 2

/* After a word with the payload's size. Each is followed by its data, padded to whole words. */
struct python_value {
	uint16_t type;
	uint16_t bytes;
	uint32_t count;
};

/* The reply to a REQUEST_PYTHON begins so, and goes on with an address for each name, or 0. */
struct python_settings {
	uint8_t minor; /* 0 if this interpreter is to be left alone */
	bool is_embedded;
	bool no_libcall;
	bool nest_libcall;
	uint16_t wants; /* of every function, unless it must be asked */
	bool must_ask; /* by a REQUEST_PYTHON_WANTS for each */
	uint32_t counter_sources[PYTHON_COUNTERS];
} __attribute__((aligned(8)));
