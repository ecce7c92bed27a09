/* Remembers each call's counters from its entry to its exit. */
#include "user/capture/counting.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "user/base/hash.h"
#include "user/capture/kernel/perf.h"
#include "user/values/counter_steps.h"

/* A call that never returns leaves one, until the next in its place. */
struct counted_call {
	struct counted_key {
		uint64_t sp;
		uint32_t function;
		uint32_t read;
	} key;
	uint64_t values[COUNTER_VALUE_LIMIT];
	UT_hash_handle hh;
};

/* Opens it as a target will. */
static const char *pair_obstacle(uint32_t pair, unsigned which)
{
	const struct perf_event_attr attributes = COUNTER_ATTRIBUTES(pair, which);
	int fd = perf_open(&attributes, 0, ANY_CPU);
	void *page;

	if (fd == -ENOENT || fd == -EOPNOTSUPP)
		return "read=pmu-* needs a PMU with those counters, and this machine shows none";
	if (fd < 0)
		return perf_explain(fd);
	page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	if (page == MAP_FAILED)
		return perf_explain(-ENOMEM);
	munmap(page, (size_t)getpagesize());
	return NULL;
}

const char *counting_obstacle(const struct filter_options *options, bool by_uprobes)
{
	const char *obstacle = NULL;
	uint32_t reads = 0;

	array_for_each(rule, &options->rules) {
		reads |= rule->trigger.reads;
		if (rule->trigger.reads && rule->condition.argument)
			return "read= takes no if:";
	}
	if (reads && by_uprobes)
		return "read= needs libweft.so in the program, and this takes uprobes";
	for (enum trigger_read read = 0; read < TRIGGER_READS && !obstacle; read++)
		if (reads & 1u << read && counter_is_pair(read))
			obstacle = pair_obstacle(counter_source(read), 0) ?:
					   pair_obstacle(counter_source(read), 1);
	return obstacle;
}

/* Returns false if the target could not read them. */
static bool pick(struct sampler *sampler, const struct recipe *recipe, enum trigger_read read,
		 uint64_t *values)
{
	for (const struct taken_sample *at = sampler->samples;
	     at < sampler->samples + sampler->count; at++) {
		if (at->head.row != recipe->row || at->head.bytes < recipe->fixed_bytes ||
		    !recipe->row || at->head.failed & recipe->counters[read].needs)
			continue;
		memcpy(values, at->bytes + recipe->counters[read].at,
		       reading_kinds[read].value_count * sizeof(*values));
		return true;
	}
	catalog_add_gap(sampler->catalog, "read=%s failed for some calls, which show a ?",
			reading_kinds[read].name);
	return false;
}

/* @numbers is NULL if they are unknown. */
static void emit(struct sampler *sampler, struct nesting *nesting, enum trigger_read read,
		 bool is_difference, const uint64_t *numbers)
{
	struct counter_mark *mark = &sampler->counter_marks[read][is_difference];

	if (!mark->is_numbered) {
		const struct trace_function event = { reading_kinds[read].marks[is_difference],
						      .flags = READING_FLAGS };
		struct value_field fields[COUNTER_VALUE_LIMIT];
		struct value_shape shape = reading_shape(read, is_difference, fields);

		*mark = (struct counter_mark){
			true, catalog_add_function(sampler->catalog, &event, EVENT_MODULE),
			catalog_add_shape(sampler->catalog, &shape)
		};
	}
	values_begin(&sampler->values, mark->shape);
	for (uint32_t at = 0; numbers && at < reading_kinds[read].value_count; at++)
		values_put_number(&sampler->values, numbers[at], sizeof(*numbers));
	nesting_emit(nesting, EVENT_MARK, mark->function);
	nesting_attach(nesting, &sampler->values);
}

static struct counted_key key_of(const struct pairing *pairing, enum trigger_read read)
{
	const struct frame *top = stack_top(pairing->current);
	bool is_python = top->kind == FRAME_PYTHON || top->kind == FRAME_GENERATOR;

	return (struct counted_key){ is_python ? top->call_site : top->sp, top->function, read };
}

/* The caller frees it. */
static struct counted_call *take(struct pairing *pairing, enum trigger_read read)
{
	struct counted_key key = key_of(pairing, read);
	struct counted_call *call;

	HASH_FIND(hh, pairing->counted, &key, sizeof(key), call);
	if (call)
		HASH_DEL(pairing->counted, call);
	return call;
}

void counting_forgo(struct sampler *sampler)
{
	catalog_add_gap(
		sampler->catalog,
		"read= has no difference for some calls, whose exits carry no values: under "
		"-e or -finstrument-functions, or where the return address is read");
}

void counting_start(struct sampler *sampler, struct nesting *nesting, enum trigger_read read,
		    uint64_t *values)
{
	struct pairing *pairing = nesting->pairing;
	struct counted_call *call = take(pairing, read) ?: must_calloc(1, sizeof(*call));

	call->key = key_of(pairing, read);
	if (values) {
		memcpy(call->values, values, sizeof(call->values));
		HASH_ADD(hh, pairing->counted, key, sizeof(call->key), call);
	} else {
		free(call);
	}
	emit(sampler, nesting, read, false, values);
}

/* A call that began in another thread, or before a fork, has no reading to go by. */
void counting_stop(struct sampler *sampler, struct nesting *nesting, enum trigger_read read,
		   uint64_t *values)
{
	struct counted_call *call = take(nesting->pairing, read);

	for (size_t at = 0; call && values && at < COUNTER_VALUE_LIMIT; at++)
		values[at] -= call->values[at];
	emit(sampler, nesting, read, true, call ? values : NULL);
	free(call);
}

static void count_each(struct sampler *sampler, struct nesting *nesting,
		       const struct recipe *recipe, counting_fn *count)
{
	for (enum trigger_read read = 0; read < TRIGGER_READS; read++) {
		uint64_t values[COUNTER_VALUE_LIMIT] = { 0 };

		if (recipe->counted & 1u << read)
			count(sampler, nesting, read,
			      pick(sampler, recipe, read, values) ? values : NULL);
	}
}

void counting_enter(struct sampler *sampler, struct nesting *nesting, const struct recipe *recipe)
{
	count_each(sampler, nesting, recipe, counting_start);
}

void counting_leave(struct sampler *sampler, struct nesting *nesting, const struct recipe *recipe)
{
	count_each(sampler, nesting, recipe, counting_stop);
}

void counting_finish(struct pairing *pairing)
{
	hash_destroy(pairing->counted, free);
}
