/*
 * Holds a task's events back while a call that --slow names is open. A quick call is taken back
 * when it returns. Pieces of the backlog that are to be kept go on in order, as soon as all before
 * them have been judged, so a call is held for no longer than its limit.
 */
#include "user/filter/slow.h"

#include <sys/param.h>

#include "user/filter/backlog.h"
#include "user/filter/filter_state.h"

#define STILL_OPEN UINT64_MAX

/* What a call has put into the backlog between a push and a pop. Pieces nest as calls do. */
struct piece {
	uint64_t begin;
	uint64_t end;
	uint64_t entry_ns;
	uint64_t slow_at_ns;
	struct ledger_call *call; /* if it has other pieces */
	uint32_t stack_id;
	uint32_t depth;
	enum fate fate;
};

struct slow_task {
	struct filter *filter;
	event_sink_fn *sink;
	void *context;
	uint32_t pid;
	uint32_t stack_id;
	uint32_t passed_stack_id;
	uint64_t limit_ns; /* of the call that comes next */
	uint64_t now_ns;
	uint64_t all_now_ns; /* how far every task has come */

	struct backlog backlog;
	uint64_t passed; /* the position up to which it has been passed on or skipped */
	ARRAY(struct piece) pieces; /* in the order of their beginnings */
	size_t first; /* those before it are done with */
	ARRAY(size_t) open; /* indexes of pieces, outermost first */
	size_t owner; /* 1 + the index of a piece that has just ended and may yet get values; or 0
		       */
};

struct slow_task *slow_task_create(struct filter *filter, event_sink_fn *sink, void *context)
{
	struct slow_task *task = must_calloc(1, sizeof(*task));

	*task = (struct slow_task){ filter, sink, context,
				    .backlog.stays_in_memory = filter->options->stays_in_memory };
	filter->slow_tasks++;
	return task;
}

void slow_task_set_process(struct slow_task *task, uint32_t pid)
{
	task->pid = pid;
}

static struct call_place place_of(const struct slow_task *task, const struct piece *piece)
{
	return (struct call_place){ task->pid, piece->stack_id, piece->depth };
}

static void begin_piece(struct slow_task *task, const struct event *marker)
{
	struct piece piece = {
		.begin = backlog_end(&task->backlog),
		.end = STILL_OPEN,
		.entry_ns = marker->time_ns,
		.slow_at_ns = marker->time_ns + MIN(task->limit_ns, UINT64_MAX - marker->time_ns),
		.stack_id = task->stack_id,
		.depth = marker->value,
	};

	if (marker->kind == SLOW_RESUME)
		piece.call = ledger_resume(&task->filter->ledger, place_of(task, &piece),
					   marker->time_ns);
	if (piece.call)
		piece.slow_at_ns = piece.call->slow_at_ns;
	array_push(&task->open, task->pieces.count);
	array_push(&task->pieces, piece);
}

static void keep_pieces(struct slow_task *task, size_t count)
{
	while (task->pieces.count > count)
		ledger_release(task->pieces.items[--task->pieces.count].call);
}

/* Whether all that comes now is kept anyway. */
static bool is_covered(const struct slow_task *task)
{
	return task->open.count && task->pieces.items[*task->open.items].fate == FATE_KEPT;
}

static void end_piece(struct slow_task *task, const struct event *marker)
{
	struct ledger *ledger = &task->filter->ledger;
	size_t index = task->open.items[--task->open.count];
	struct piece *piece = &task->pieces.items[index];

	piece->end = backlog_end(&task->backlog);
	if (marker->kind == SLOW_SUSPEND && !piece->call)
		piece->call = ledger_suspend(ledger, place_of(task, piece), piece->entry_ns,
					     piece->slow_at_ns);
	else if (marker->kind == SLOW_RETURN && piece->call)
		ledger_return(ledger, piece->call, marker->time_ns);
	if (piece->fate == FATE_UNKNOWN) {
		enum fate fate = marker->time_ns >= piece->slow_at_ns ? FATE_KEPT :
				 marker->kind == SLOW_RETURN	      ? FATE_DROPPED :
									FATE_UNKNOWN;

		piece->fate = piece->call ? ledger_decide(piece->call, fate) : fate;
	}

	if (is_covered(task)) {
		keep_pieces(task, index);
	} else if (piece->fate == FATE_DROPPED && index + 1 == task->pieces.count) {
		if (!task->open.count)
			backlog_truncate(&task->backlog, piece->begin);
		keep_pieces(task, index);
	} else if (piece->fate != FATE_DROPPED) {
		if (piece->fate == FATE_KEPT)
			keep_pieces(task, index + 1);
		task->owner = index + 1;
	}
}

/* What was lost may have been a slow call, so a loss is always shown. */
static void take_loss(struct slow_task *task, const struct event *event)
{
	uint64_t position = backlog_end(&task->backlog);

	backlog_append(&task->backlog, event, 1);
	if (!is_covered(task))
		array_push(&task->pieces,
			   (struct piece){ position, position + 1, .stack_id = task->stack_id,
					   .fate = FATE_KEPT });
}

static void take_special(struct slow_task *task, const struct event *event)
{
	if (event->kind == SLOW_LIMIT) {
		task->limit_ns = event->time_ns;
	} else if (event->kind == SLOW_ENTRY || event->kind == SLOW_RESUME) {
		begin_piece(task, event);
	} else if (event->kind == EVENT_LOST) {
		take_loss(task, event);
	} else if (event->kind == EVENT_STACK) {
		task->stack_id = event->value;
		slow_task_take_calls(task, event, 1);
	} else {
		end_piece(task, event);
	}
}

void slow_task_take_calls(void *context, const struct event *events, size_t count)
{
	struct slow_task *task = context;

	task->owner = 0;
	if (task->open.count)
		backlog_append(&task->backlog, events, count);
}

void slow_task_take(void *context, const struct event *events, size_t count)
{
	struct slow_task *task = context;

	for (const struct event *const end = events + count; events < end;) {
		const struct event *event = events;

		if (task->owner && event_is_attached(event->kind)) {
			backlog_append(&task->backlog, events++, 1);
			task->pieces.items[task->owner - 1].end++;
			continue;
		}
		while (event < end && event->kind < SLOW_LIMIT && event->kind != EVENT_STACK &&
		       event->kind != EVENT_LOST)
			event++;
		if (event > events)
			slow_task_take_calls(task, events, event - events);
		if (event < end) {
			task->owner = 0;
			take_special(task, event++);
		}
		events = event;
	}
}

const struct event *slow_skip_quick_calls(const struct filter *filter, const struct event *event,
					  const struct event *end)
{
	const struct event *const first = event;
	uint64_t limit_ns = UINT64_MAX;
	size_t depth = 0;

	for (const struct event *next = event; next < end; next++) {
		if (next->kind == EVENT_ENTRY) {
			const struct function_rules *rules;

			depth++;
			if (filter->classes[next->value] != CLASS_RULED)
				continue;
			rules = PAGED(filter->functions, next->value)->rules;
			if (!rules || rules->has_conditions || rules->always.flags != TRIGGER_SLOW)
				break;
			limit_ns = MIN(limit_ns, rules->always.slow_ns);
		} else if (event_is_attached(next->kind) && next > first) {
			event += !depth;
		} else if (next->kind != EVENT_EXIT || !depth) {
			break;
		} else if (!--depth) {
			if (next->time_ns - event->time_ns >= limit_ns)
				break;
			event = next + 1;
			limit_ns = UINT64_MAX;
		}
	}
	return event;
}

void slow_task_advance(struct slow_task *task, uint64_t now_ns, bool all_tasks)
{
	now_ns = MIN(now_ns, filter_finish_ns(task->filter));
	task->now_ns = MAX(task->now_ns, now_ns);
	if (!all_tasks)
		return;
	task->all_now_ns = now_ns;
	if (task->passed == backlog_end(&task->backlog))
		backlog_clear(&task->backlog);
}

/* A call that is suspended may have returned in a task that has not been read as far as this. */
static enum fate judge(const struct slow_task *task, struct piece *piece)
{
	uint64_t now_ns = piece->end == STILL_OPEN ? task->now_ns : task->all_now_ns;
	enum fate fate = now_ns >= piece->slow_at_ns ? FATE_KEPT : FATE_UNKNOWN;

	if (piece->fate == FATE_UNKNOWN)
		piece->fate = piece->call ? ledger_decide(piece->call, fate) : fate;
	return piece->fate;
}

void slow_task_end(struct slow_task *task, uint64_t end_ns)
{
	struct ledger *ledger = &task->filter->ledger;

	slow_task_advance(task, end_ns, false);
	if (ledger->mode == SWITCHES_REHEARSING)
		ledger->last_ns = MAX(ledger->last_ns, task->now_ns);
	for (size_t at = task->first; at < task->pieces.count; at++) {
		struct piece *piece = &task->pieces.items[at];
		/* Another thread may go on with a suspended call, which would lack its start. */
		bool keep = piece->end != STILL_OPEN &&
			    (task->filter->slow_tasks > 1 || task->now_ns >= piece->slow_at_ns);

		if (judge(task, piece) == FATE_UNKNOWN)
			piece->fate = keep ? FATE_KEPT : FATE_DROPPED;
		piece->end = MIN(piece->end, backlog_end(&task->backlog));
	}
	task->open.count = task->owner = 0;
}

static void pass_part(struct slow_task *task, const struct piece *piece, uint64_t end)
{
	bool starts = task->passed <= piece->begin;
	const struct event *events;
	size_t count;

	task->passed = MAX(task->passed, piece->begin);
	count = backlog_read(&task->backlog, task->passed, &events);
	count = MIN(count, end - task->passed);
	if (starts && piece->stack_id != task->passed_stack_id)
		task->sink(task->context,
			   &(struct event){ events->time_ns, EVENT_STACK, piece->stack_id }, 1);
	if (starts)
		task->passed_stack_id = piece->stack_id;
	task->sink(task->context, events, count);
	task->passed += count;
	backlog_forget(&task->backlog, task->passed);
}

/* Drops the pieces that are done with, once they are the greater part. */
static void tidy(struct slow_task *task)
{
	size_t done = task->first;

	if (done <= task->pieces.count / 2)
		return;
	task->pieces.count -= done;
	memmove(task->pieces.items, task->pieces.items + done,
		task->pieces.count * sizeof(struct piece));
	array_for_each(index, &task->open)
		*index -= done;
	task->owner -= task->owner ? done : 0;
	task->first = 0;
	task->passed = MAX(task->passed, task->pieces.count ? task->pieces.items->begin :
							      backlog_end(&task->backlog));
	backlog_forget(&task->backlog, task->passed);
}

bool slow_task_pass_on(struct slow_task *task)
{
	for (; task->first < task->pieces.count; task->first++) {
		struct piece *piece = &task->pieces.items[task->first];
		uint64_t end = MIN(piece->end, backlog_end(&task->backlog));
		bool is_left = MAX(task->passed, piece->begin) < end;

		if ((is_left || piece->end == STILL_OPEN) && judge(task, piece) == FATE_KEPT &&
		    is_left) {
			pass_part(task, piece, end);
			return true;
		}
		if (piece->end == STILL_OPEN || task->owner == task->first + 1 ||
		    (is_left && piece->fate == FATE_UNKNOWN))
			break;
		ledger_release(piece->call);
	}
	tidy(task);
	return false;
}

void slow_task_destroy(struct slow_task *task)
{
	keep_pieces(task, task->first);
	backlog_clear(&task->backlog);
	array_free(&task->pieces);
	array_free(&task->open);
	task->filter->slow_tasks--;
	free(task);
}
