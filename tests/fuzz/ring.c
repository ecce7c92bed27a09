/*
 * Fuzzes the pool that targets share with the recorder. An input is the kind of recorder, then
 * blocks: each a struct links and a piece. The first block starts the list of new lanes.
 *
 * For live control, an input is a request, which comes while a fixed thread is inside calls.
 */
#include <sanitizer/asan_interface.h>
#include <string.h>
#include <sys/param.h>

#include "format/annotation.h"
#include "format/python.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/recorder.h"
#include "user/capture/control/refilter.h"
#include "user/values/cookbook.h"

#define BLOCKS 8
#define STACK_LOW 0x10000
#define STACK_HIGH 0x20000
#define SP(depth) (STACK_HIGH - 0x108 - 0x40 * (depth))
#define COROUTINE_STACK 0x80000
#define PYTHON_FRAME 0x5000

struct links {
	uint8_t next;
	uint8_t link;
	uint8_t claimed_events; /* beyond those that it has */
};

/* Only what a target has committed may be read, which ASan checks. */
static void fill_block(struct block *block, struct scanner *input)
{
	struct scanner data;
	struct links links;

	fuzz_take(input, &links, sizeof(links));
	data = fuzz_take_piece(input);
	ASAN_UNPOISON_MEMORY_REGION(block, sizeof(*block));
	block->used = BLOCK_HEADER_BYTES + data.left + links.claimed_events * RAW_BYTES;
	block->next = links.next;
	block->link = links.link;
	fuzz_take(&data, block->data, MIN(block->used - BLOCK_HEADER_BYTES, sizeof(block->data)));
	if (block->used < BLOCK_BYTES)
		ASAN_POISON_MEMORY_REGION((char *)block + block->used, BLOCK_BYTES - block->used);
}

static void fill_pool(struct pool *pool, struct scanner input)
{
	for (uint32_t index = 1; index <= BLOCKS; index++)
		fill_block(pool_block(pool, index), &input);
	pool->header->new_lanes = 1;
}

static void run_ring(struct scanner input)
{
	struct recorder *recorder = recorder_get(fuzz_take_byte(&input));

	fill_pool(&recorder->drain.pool, input);
	recorder_drain(recorder, NULL, NULL);
}

/* A block in the making. */
struct script {
	struct bytes bytes;
	uint64_t ticks;
};

static void put_padded(struct script *script, const void *data, size_t size)
{
	bytes_put(&script->bytes, data, size);
	bytes_extend(&script->bytes, roundup(script->bytes.size, RAW_BYTES));
}

#define PUT(script, ...) put_padded(script, &(__VA_ARGS__), sizeof(__VA_ARGS__))

static void put_event(struct script *script, uint32_t kind, uint32_t value, uint64_t address)
{
	struct raw_event event =
		raw_event_make(script->ticks += 20, raw_code(kind, value), address);

	PUT(script, event);
}

static void put_start(struct script *script, uint32_t pid, uint32_t tid, uint32_t fork_ticket,
		      uint32_t flags)
{
	PUT(script, (struct lane_start){ pid + flags, pid, tid, 1, fork_ticket, flags, 0, STACK_LOW,
					 STACK_HIGH, "thread" });
}

static void put_block(struct bytes *seed, struct script *script, uint8_t next, uint8_t link)
{
	bytes_put(seed, &(struct links){ next, link, 0 }, sizeof(struct links));
	fuzz_put_piece(seed, script->bytes.data, script->bytes.size);
	bytes_free(&script->bytes);
}

static void put_sample(struct script *script, const struct recipe *recipe, uint8_t kind,
		       uint32_t site)
{
	const struct sample head = { recipe->row, recipe->fixed_bytes + recipe->strings.count * 16,
				     .kind = kind };
	const struct {
		struct sample_string head;
		char text[8];
	} string = { { 4, STRING_WHOLE }, "text" };

	put_event(script, RAW_VALUES, site, SP(1));
	bytes_put(&script->bytes, &head, sizeof(head));
	for (size_t at = 0; at < recipe->fixed_bytes; at += sizeof(uint64_t))
		bytes_put(&script->bytes, &(uint64_t){ PROGRAM_LAYOUT }, sizeof(uint64_t));
	for (size_t at = 0; at < recipe->strings.count; at++)
		bytes_put(&script->bytes, &string, sizeof(string));
	put_padded(script, NULL, 0);
}

static void put_call(struct script *script, struct catalog *catalog, uint32_t site)
{
	const struct recipes *const *all = catalog_recipes(catalog);
	const struct recipes *recipes = all ? all[catalog_function(catalog, site)] : NULL;

	if (recipes) {
		put_sample(script, &recipes->entry, RAW_ENTRY, site);
		put_sample(script, &recipes->exit, RAW_EXIT, 0);
	} else {
		put_event(script, RAW_ENTRY, site, SP(1));
		put_event(script, RAW_EXIT, 0, SP(1));
	}
}

static void put_simple_kinds(struct script *script)
{
	for (uint32_t kind = RAW_ENTRY; kind < RAW_KINDS; kind++) {
		put_event(script, kind, kind == RAW_EXIT ? 0 : 1 + kind % 3, SP(1 + kind / 4));
		if (raw_has_payload(kind))
			PUT(script, (union raw_payload){ .scope = { 0x1200, PROGRAM_LAYOUT, 1 } });
	}
}

static void put_coroutine(struct script *script)
{
	put_event(script, RAW_STACK, 0, SP(1));
	PUT(script, (union raw_payload){ .stack = { COROUTINE_STACK, 2 * COROUTINE_STACK } });
	put_event(script, RAW_ENTRY, 2, COROUTINE_STACK + SP(0));
	put_event(script, RAW_ENTRY, 3, SP(1));
	put_event(script, RAW_EXIT, 0, COROUTINE_STACK + SP(0));
}

static void put_python(struct script *script)
{
	static const enum python_step steps[] = { STEP_CALL,	STEP_START, STEP_YIELD, STEP_RESUME,
						  STEP_RUNNING, STEP_RAISE, STEP_RETURN };
	const struct {
		uint32_t head[4];
		char texts[16];
	} function = { { sizeof(function), 1, 8, false }, "m\0f\0m.py" };
	const struct {
		uint64_t bytes;
		struct python_value list, text;
		char data[8];
		struct python_value end, truth;
	} values = { sizeof(values), { PYTHON_LIST, 0, 1 }, { PYTHON_STR, 4, 0 },
		     "text",	     { PYTHON_END, 0, 0 },  { PYTHON_BOOL, 0, 1 } };

	put_event(script, RAW_PYTHON_FUNCTION, 1, 0);
	PUT(script, function);
	for (size_t at = 0; at < COUNT_OF(steps); at++)
		put_event(script, RAW_PYTHON_STEP, 1,
			  (PYTHON_FRAME + (at % 6 ? 64 : 0)) | steps[at]);
	put_event(script, RAW_PYTHON_VALUES, 1, PYTHON_FRAME | STEP_CALL);
	PUT(script, values);
	put_event(script, RAW_PYTHON_VALUES, 1, PYTHON_FRAME | STEP_RETURN);
	PUT(script, values);
	put_event(script, RAW_PYTHON_GAP, PYTHON_GAP_PROFILER, 0);
}

static void put_allocation(struct script *script)
{
	const uint64_t callers[] = { PROGRAM_LAYOUT, 0x1200, 0x1400 };

	put_event(script, RAW_ALLOCATED, 1, SP(1));
	PUT(script, (struct raw_block){ 0x9000, 24, .caller_count = 2, .stack = 7 });
	PUT(script, callers);
	put_event(script, RAW_FREED, 1, SP(1));
	PUT(script, (struct raw_block){ 0x9000, .flags = BLOCK_ENDS_CALL, .stack = 7 });
}

static void put_annotations(struct script *script)
{
	const struct raw_annotation annotation = { 5, "name" };

	for (uint32_t request = 0; request <= WEFT_SNAPSHOT_; request++) {
		put_event(script, RAW_ANNOTATION, annotation_code(request, 4), SP(1));
		put_padded(script, &annotation, annotation_bytes(4));
		put_event(script, RAW_CONTROL, request, SP(1));
	}
}

static void (*const passages[])(struct script *script) = {
	put_simple_kinds, put_coroutine, put_python, put_allocation, put_annotations,
};

/* A thread of two blocks, and beside it another thread, a forked child or a new image. */
static void make_seed(struct bytes *seed, struct recorder *recorder, uint32_t number)
{
	struct script script = { 0 };
	uint32_t other = number % 3;

	put_start(&script, 2, 2, 0, 0);
	put_event(&script, RAW_ENTRY, 1, SP(0));
	put_call(&script, recorder->drain.catalog, 1 + number % recorder->site_count);
	put_event(&script, RAW_FORK, 1, SP(1));
	passages[number % COUNT_OF(passages)](&script);
	put_block(seed, &script, 2, 3);
	script.ticks += ROUND_TICKS;
	put_event(&script, RAW_EXIT, 0, SP(0));
	put_block(seed, &script, 0, 0);
	script.ticks = ROUND_TICKS / 16;
	put_start(&script, other == 1 ? 3 : 2, other == 2 ? 2 : 3, other == 1,
		  other == 2 ? LANE_NEW_IMAGE : 0);
	passages[(number + number / COUNT_OF(passages)) % COUNT_OF(passages)](&script);
	put_block(seed, &script, 0, 0);
}

static void make_seeds(char *const *paths __attribute__((unused)))
{
	struct bytes seed = { 0 };

	for (uint8_t kind = 0; kind < RECORDER_KINDS; kind++) {
		for (uint32_t number = 0; number < recorder_get(kind)->site_count; number++) {
			bytes_put(&seed, &kind, sizeof(kind));
			make_seed(&seed, recorder_get(kind), number);
			fuzz_write_seed(&seed);
		}
	}
}

struct change {
	struct recorder *recorder;
	struct bytes packet; /* with a NUL after it */
};

static void change_filter(void *context)
{
	struct change *change = context;

	change->recorder->filter.options = &change->recorder->options.filter;
	refilter(&change->recorder->drain, &change->recorder->filter,
		 (const void *)change->packet.data, change->packet.size - 1);
}

static void run_control(struct scanner input)
{
	struct change change = { .recorder = recorder_get(fuzz_take_byte(&input)) };
	struct bytes blocks = { 0 };

	bytes_extend(&change.packet, sizeof(struct control_request));
	BYTES_ITEMS(&change.packet, struct control_request)->syntax = fuzz_take_byte(&input) & 1;
	bytes_put(&change.packet, input.at, input.left);
	bytes_put(&change.packet, "", 1);
	/* So that seeds are text. */
	for (size_t at = sizeof(struct control_request); at < change.packet.size; at++)
		if (change.packet.data[at] == '\n')
			change.packet.data[at] = '\0';
	make_seed(&blocks, change.recorder, (uint32_t)input.left);
	fill_pool(&change.recorder->drain.pool, scanner_of(&blocks));
	recorder_drain(change.recorder, change_filter, &change);
	bytes_free(&blocks);
	bytes_free(&change.packet);
}

const struct fuzz_target fuzz_ring = { "ring", run_ring, make_seeds };
const struct fuzz_target fuzz_control = { "control", run_control, NULL };
