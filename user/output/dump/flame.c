/* Builds the weighted tree, and knows what there is to weigh it by. */
#include "user/output/dump/flame.h"

#include <sys/param.h>

#include "user/base/message.h"

static uint64_t self_time(const struct layer *layer, uint32_t node)
{
	return tree_self_ns(layer->tree, node);
}

static uint64_t self_calls(const struct layer *layer, uint32_t node)
{
	return layer->tree->nodes[node].calls;
}

static uint64_t self_samples(const struct layer *layer, uint32_t node)
{
	return trace_sample_count(self_time(layer, node),
				  trace_sample_period_ns(layer->session->reader));
}

static char *put_calls(char *at, uint64_t count)
{
	return stpcpy(put_decimal(at, count, 0), count == 1 ? " call" : " calls");
}

static char *put_samples(char *at, uint64_t count)
{
	return stpcpy(put_decimal(at, count, 0), count == 1 ? " sample" : " samples");
}

#define SELF_SUM(name, sum)                                            \
	static uint64_t name(const struct layer *layer, uint32_t node) \
	{                                                              \
		return layer->tree->allocations[node].self[sum];       \
	}

SELF_SUM(self_bytes, SUM_BYTES)
SELF_SUM(self_blocks, SUM_COUNT)
SELF_SUM(self_peak_bytes, SUM_PEAK_BYTES)
SELF_SUM(self_leaked_bytes, SUM_LEAKED_BYTES)
SELF_SUM(self_leaked_blocks, SUM_LEAKED_COUNT)

static char *put_bytes(char *at, uint64_t count)
{
	return stpcpy(put_decimal(at, count, 0), count == 1 ? " byte" : " bytes");
}

static char *put_blocks(char *at, uint64_t count)
{
	return stpcpy(put_decimal(at, count, 0), count == 1 ? " block" : " blocks");
}

static const struct measure wall_time = { "wall", "nanoseconds", self_time, put_bare_duration,
					  true };
static const struct measure cpu_time = { "cpu", "nanoseconds", self_time, put_bare_duration, true };
static const struct measure calls = { "calls", "count", self_calls, put_calls, false };
static const struct measure samples = { "samples", "count", self_samples, put_samples, false };

static const struct measure bytes = { "alloc_space", "bytes", self_bytes, put_bytes, false };
static const struct measure blocks = { "alloc_objects", "count", self_blocks, put_blocks, false };
static const struct measure peak_bytes = { "peak_space", "bytes", self_peak_bytes, put_bytes,
					   false };
static const struct measure leaked_bytes = { "inuse_space", "bytes", self_leaked_bytes, put_bytes,
					     false };
static const struct measure leaked_blocks = { "inuse_objects", "count", self_leaked_blocks,
					      put_blocks, false };

static bool weighs_memory(const struct dump *dump)
{
	return dump->options->dump.weight != WEIGHT_TIME || allocations_stand_alone(dump->session);
}

static struct measures choose_measures(const struct dump *dump)
{
	static const struct measures of_memory[] = {
		[WEIGHT_TIME] = { &blocks, &bytes },
		[WEIGHT_ALLOC] = { &blocks, &bytes },
		[WEIGHT_ALLOCS] = { &bytes, &blocks },
		[WEIGHT_PEAK] = { &blocks, &peak_bytes },
		[WEIGHT_LEAKED] = { &leaked_blocks, &leaked_bytes },
	};

	if (weighs_memory(dump))
		return of_memory[dump->options->dump.weight];
	if (dump->sample_period_ns)
		return (struct measures){ &samples, &cpu_time };
	return (struct measures){ &calls, &wall_time };
}

static void add_layer(struct flame *flame, struct session *session)
{
	const struct analysis_options analysis = { .allocations = weighs_memory(flame->dump),
						   .tick = output_tick,
						   .context = flame->dump->output };
	struct tree *tree = &flame->trees[flame->overlay.layer_count];

	tree_build(tree, session, &analysis);
	flame->overlay.layers[flame->overlay.layer_count++] = (struct layer){ session, tree, NULL };
}

/* The other session says these itself, as it is closed. */
static void note_gaps(struct dump *dump, const struct session *other)
{
	sentence_list gaps = session_gaps(other);

	array_for_each(gap, &gaps)
		array_push(&dump->notes, must_format("in %s: %s", other->path, *gap));
	sentences_free(&gaps);
}

bool flame_open(struct flame *flame, struct dump *dump, uint32_t depth_limit)
{
	const char *other_path = dump->options->diff.path;

	*flame = (struct flame){ .dump = dump, .measures = choose_measures(dump) };
	if (other_path && !other_trace_open(&flame->other, dump->session, other_path))
		return false;
	add_layer(flame, dump->session);
	if (other_path) {
		add_layer(flame, flame->other.session);
		note_gaps(dump, flame->other.session);
	}
	overlay_build(&flame->overlay, depth_limit);
	if (flame->overlay.shape->count == 1)
		dump_note_no_calls(dump);
	if (flame->overlay.is_shortened)
		dump_add_note(dump, must_format("stacks deeper than %u keep only their outer "
						"frames and their innermost",
						depth_limit));
	return true;
}

void flame_close(struct flame *flame)
{
	overlay_free(&flame->overlay);
	for (size_t i = 0; i < OVERLAY_LAYERS; i++)
		tree_free(&flame->trees[i]);
	if (flame->other.session)
		other_trace_close(&flame->other, flame->dump->output);
}

uint64_t *flame_self(const struct flame *flame, size_t layer, const struct measure *measure)
{
	const struct layer *source = &flame->overlay.layers[layer];
	uint64_t *weights = must_calloc(flame->overlay.shape->count, sizeof(*weights));

	for (uint32_t node = 1; node < source->tree->count; node++)
		weights[layer_image(source, node)] += measure->self(source, node);
	return weights;
}

uint64_t *flame_totals(const struct flame *flame, size_t layer, const struct measure *measure)
{
	const struct tree *shape = flame->overlay.shape;
	uint64_t *weights = flame_self(flame, layer, measure);

	for (uint32_t node = shape->count - 1; node > 0; node--)
		weights[shape->nodes[node].parent] += weights[node];
	return weights;
}

uint64_t *flame_counts(const struct flame *flame, size_t layer)
{
	const struct measure *count = flame->measures.count;

	return (count == &calls ? flame_self : flame_totals)(flame, layer, count);
}

uint64_t flame_elapsed_ns(const struct flame *flame)
{
	const struct session *session = flame->dump->session;
	const uint64_t start_ns = MAX(session->catalog->first_ns, session->start_ns);
	uint64_t end_ns = start_ns;

	for (uint32_t task = 0; task < session->catalog->task_count; task++)
		end_ns = MAX(end_ns, MIN(session->catalog->extents[task].last_ns, session->end_ns));
	return end_ns - start_ns;
}
