/* Tells the BPF programs which rows to run at each probe, and posts the samples that come back. */
#include <string.h>
#include <sys/param.h>

#include "user/capture/uprobe/state.h"

static bool is_entry(const struct uprobe_step *step)
{
	return step->kind == STEP_ENTER || step->kind == STEP_CALL || step->kind == STEP_TAIL_CALL;
}

/* Returns false if BPF cannot run it. */
static bool tell_row(struct uprobe_engine *engine, const struct recipe *recipe)
{
	struct uprobe_row row = { 0 };

	if (!recipe->row || recipe->steps.count + recipe->strings.count > UPROBE_ROW_STEPS)
		return false;
	array_for_each(step, &recipe->steps) {
		if (step->action == CAPTURE_FLOAT_REGISTER || step->action == CAPTURE_VARIABLE)
			return false;
		row.steps[row.count++] = *step;
	}
	array_for_each(step, &recipe->strings)
		row.steps[row.count++] = *step;
	return engine_tell_row(engine, recipe->row, &row);
}

static bool asks_for_kept_register(const struct recipe *recipe)
{
	array_for_each(step, &recipe->steps)
		if (step->action == CAPTURE_REGISTER && step->from == ABI_KEPT_REGISTER)
			return true;
	return false;
}

void values_tell_probe(struct uprobe_engine *engine, uint32_t probe,
		       const struct uprobe_step *steps, size_t count)
{
	struct uprobe_captures captures = { 0 };
	size_t used = 0;

	for (size_t at = 0; at < MIN(count, UPROBE_RETURN_STEP); at++) {
		const struct uprobe_step *step = &steps[at];
		const struct recipe *recipe;

		if (!step->recipes)
			continue;
		recipe = is_entry(step) ? &step->recipes->entry : &step->recipes->exit;
		if (!step->is_disturbed && step->kind != STEP_CALL_ENDED &&
		    used < UPROBE_CAPTURES && tell_row(engine, recipe))
			captures.at_probe[used++] =
				(struct uprobe_capture){ step->slot, recipe->row, at,
							 step->call_bytes };
		if (is_entry(step) && !captures.keeping.is_wanted &&
		    asks_for_kept_register(&step->recipes->exit))
			captures.keeping =
				(struct uprobe_keeping){ step->slot, true, step->is_disturbed };
		if (step->has_return_probe && tell_row(engine, &step->recipes->exit))
			captures.at_return =
				(struct uprobe_capture){ .slot = -ARCH_RETURN_ADDRESS_BYTES,
							 .row = step->recipes->exit.row,
							 .step = UPROBE_RETURN_STEP };
	}
	if (used || captures.at_return.row || captures.keeping.is_wanted)
		engine_tell_captures(engine, probe, &captures);
}

static uint32_t layout_of(struct uprobe_engine *engine, struct followed_process *process)
{
	ARRAY(struct placement) placements = { 0 };

	if (process->layout)
		return process->layout;
	array_for_each(file, &process->files)
		if (file->module)
			array_push(&placements, (struct placement){ file->bias, file->module });
	process->layout = catalog_add_layout(engine->catalog, placements.items, placements.count);
	array_free(&placements);
	return process->layout;
}

/* Copies the sample of step @index to @to, which is left alone if there is none. */
static void find_sample(const struct uprobe_hit *hit, size_t hit_bytes, size_t index,
			struct sample *to)
{
	for (size_t at = sizeof(*hit); at + sizeof(*to) <= hit_bytes;) {
		const struct sample *sample = (const struct sample *)((const char *)hit + at);

		at += sizeof(*sample) + sample->bytes;
		if (sample->kind == index && at <= hit_bytes && sample->bytes <= CAPTURE_ROW_BYTES)
			memcpy(to, sample, sizeof(*sample) + sample->bytes);
	}
}

/* Fills in what only the recorder knows. */
static void complete(struct sample *sample, const struct recipe *recipe, uint32_t layout)
{
	char *bytes = (char *)(sample + 1);

	if (recipe->layout_at != NO_LAYOUT)
		memcpy(bytes + recipe->layout_at, &layout, sizeof(layout));
	array_for_each(group, &recipe->groups)
		array_for_each(pick, &group->picks)
			if (pick->kind == PICK_CALLER &&
			    (sample->kind == RAW_TAIL_ENTRY || sample->kind == RAW_BARE_TAIL_ENTRY))
				memset(bytes + pick->at, 0, sizeof(uint64_t));
}

void values_post(struct uprobe_engine *engine, const struct followed_thread *thread,
		 struct post post, const struct uprobe_hit *hit, const struct recipes *recipes,
		 size_t step_index)
{
	union {
		struct sample head;
		struct event room[1 + CAPTURE_ROW_BYTES / sizeof(struct event)];
	} sample;
	uint32_t kind = post.code >> RAW_KIND_SHIFT;

	sample.head = (struct sample){ 0 };
	find_sample(hit, engine->hit_bytes, step_index, &sample.head);
	sample.head.kind = (uint8_t)kind;
	if (sample.head.row && recipes)
		complete(&sample.head, kind == RAW_EXIT ? &recipes->exit : &recipes->entry,
			 layout_of(engine, thread->process));
	post.code = raw_code(RAW_VALUES, post.code);
	source_post(engine->roster, thread->tid, &post, sample.room,
		    howmany(sizeof(sample.head) + sample.head.bytes, sizeof(*sample.room)));
}
