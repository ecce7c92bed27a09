/* Posts a thread's visits to the kernel: system calls, faults, the functions below, and sleeps. */
#include "user/capture/kernel/visit_posts.h"

#include <string.h>

#include "user/capture/kernel/syscall_names.h"

#define ENUM_OF(table) \
	.type = VALUE_ENUM, .size = 4, .name_count = COUNT_OF(table), .names = (table)

static const struct value_name outcomes[] = {
	{ "minor", FAULT_MINOR },
	{ "major", FAULT_MAJOR },
	{ "signal", FAULT_SIGNAL },
};

static const struct value_name states[] = {
	{ "sleeping", SLEEP_INTERRUPTIBLE },
	{ "uninterruptible", SLEEP_UNINTERRUPTIBLE },
	{ "io", SLEEP_IO },
	{ "stopped", SLEEP_STOPPED },
};

static const struct value_name handlers[] = {
	{ "timer", WAKER_TIMER },
	{ "interrupt", WAKER_INTERRUPT },
	{ "softirq", WAKER_SOFTIRQ },
};

static const struct value_shape result_shape =
	SHAPE(SHAPE_RESULT, { .type = VALUE_SYSCALL_RESULT, .size = 8 });
static const struct value_shape address_shape =
	SHAPE(SHAPE_ARGUMENTS, { .type = VALUE_HEX, .size = 8 });
static const struct value_shape outcome_shape = SHAPE(SHAPE_RESULT, { ENUM_OF(outcomes) });
static const struct value_shape state_shape = SHAPE(SHAPE_DETAILS, { "state", ENUM_OF(states) });
static const struct value_shape state_and_call_shape =
	SHAPE(SHAPE_DETAILS, { "state", ENUM_OF(states) }, { "in", .type = VALUE_STRING });
static const struct value_shape waker_shape =
	SHAPE(SHAPE_DETAILS, { "waker", .type = VALUE_STRING },
	      { "tid", .type = VALUE_UNSIGNED, .size = 4 });
static const struct value_shape handler_shape =
	SHAPE(SHAPE_DETAILS, { "waker", ENUM_OF(handlers) });

/* Completes @post, and returns its values or NULL. */
typedef struct values *translate_fn(struct visit_posts *posts, const struct kernel_record *record,
				    size_t size, struct post *post);

#define TRANSLATOR(name)                                                                          \
	static struct values *name(struct visit_posts *posts, const struct kernel_record *record, \
				   size_t size __attribute__((unused)), struct post *post)

static uint64_t word_of(const struct kernel_record *record)
{
	return ((const struct kernel_word_record *)record)->word;
}

static struct values *one_number(struct visit_posts *posts, uint32_t *known,
				 const struct value_shape *shape, uint64_t number)
{
	struct values *values = happening_values(posts->happenings, known, shape);

	values_put_number(values, number, shape->fields->size);
	return values;
}

TRANSLATOR(translate_loss)
{
	const struct post loss = { record->time_ns, POST_RAW, .code = raw_code(RAW_LOST, 0),
				   .address = word_of(record) };

	(void)post;
	if (loss.address)
		source_post(posts->roster, record->tid, &loss, NULL, 0);
	return NULL;
}

TRANSLATOR(translate_syscall)
{
	uint32_t *known = &posts->syscalls[record->code % SYSCALL_NONE];

	post->code = function_once(posts->happenings->catalog, known,
				   *known ? NULL : syscall_name(record->code), FUNCTION_KERNEL);
	if (post->kind == POST_ENTER)
		return NULL;
	return one_number(posts, &posts->result_shape, &result_shape, word_of(record));
}

TRANSLATOR(translate_fault)
{
	post->code = function_once(posts->happenings->catalog, &posts->fault, "page_fault",
				   FUNCTION_KERNEL);
	if (post->kind == POST_ENTER)
		return one_number(posts, &posts->address_shape, &address_shape, word_of(record));
	return one_number(posts, &posts->outcome_shape, &outcome_shape, record->code);
}

TRANSLATOR(translate_call)
{
	struct kernel_function *function = &posts->functions.items[record->code];

	post->code = function_once(posts->happenings->catalog, &function->known, function->name,
				   FUNCTION_KERNEL);
	return NULL;
}

TRANSLATOR(translate_switch_out)
{
	bool preempted = record->code == SLEEP_PREEMPTED;
	struct values *values;
	const char *call;

	*post = happening_post(posts->happenings,
			       preempted ? HAPPENING_PREEMPTION : HAPPENING_SLEEP, POST_ENTER,
			       record->time_ns);
	if (preempted)
		return NULL;
	if (word_of(record) == SYSCALL_NONE)
		return one_number(posts, &posts->state_shape, &state_shape, record->code);
	call = word_of(record) == SYSCALL_OWN ? "weft" : syscall_name((uint32_t)word_of(record));
	values = one_number(posts, &posts->state_and_call_shape, &state_and_call_shape,
			    record->code);
	values_put_string(values, call, strlen(call), false);
	return values;
}

TRANSLATOR(translate_switch_in)
{
	const struct waker *waker = &((const struct kernel_wake_record *)record)->waker;
	struct values *values;

	(void)post;
	if (size < sizeof(struct kernel_wake_record))
		return NULL;
	if (waker->kind != WAKER_THREAD)
		return one_number(posts, &posts->handler_shape, &handler_shape, waker->kind);
	values = happening_values(posts->happenings, &posts->waker_shape, &waker_shape);
	values_put_string(values, waker->name, strnlen(waker->name, sizeof(waker->name)), false);
	values_put_word(values, waker->tid);
	return values;
}

static const struct {
	enum post_kind kind;
	translate_fn *translate;
} table[KERNEL_RECORD_KINDS] = {
	[KERNEL_LOST] = { POST_ABANDON, translate_loss },
	[KERNEL_SYSCALL] = { POST_ENTER, translate_syscall },
	[KERNEL_SYSCALL_END] = { POST_LEAVE, translate_syscall },
	[KERNEL_FAULT] = { POST_ENTER, translate_fault },
	[KERNEL_FAULT_END] = { POST_LEAVE, translate_fault },
	[KERNEL_CALL] = { POST_ENTER, translate_call },
	[KERNEL_RETURN] = { POST_LEAVE, translate_call },
	[KERNEL_SWITCH_OUT] = { POST_ENTER, translate_switch_out },
	[KERNEL_SWITCH_IN] = { POST_LEAVE_TOP, translate_switch_in },
};

void visit_post_record(void *context, const void *bytes, size_t size)
{
	struct visit_posts *posts = context;
	const struct kernel_record *record = bytes;
	const struct kernel_thread_record *thread = bytes;
	struct post post = { record->time_ns, .kind = table[record->kind].kind };
	const struct values *values;

	if (record->kind == KERNEL_THREAD) {
		happening_introduce(posts->roster, (pid_t)thread->pid, (pid_t)record->tid,
				    (pid_t)thread->parent_pid, record->time_ns);
		return;
	}
	values = table[record->kind].translate(posts, record, size, &post);
	happening_send(posts->roster, record->tid, &post, values);
}
