// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The uprobe engine in the kernel. It reports each hit of a probe, and each fork, exec and exit of
 * the processes that are followed. The recorder knows what a hit means.
 */
#include "format/uprobe.h"
#include "bpf/uprobe_values.bpf.h"

#define FAULTS (1 << 4 | 1 << 7 | 1 << 8 | 1 << 11) /* SIGILL, SIGBUS, SIGFPE, SIGSEGV */
#define SIGNAL_GROUP_EXIT 4
#define SIGCHLD 17
#define SIGSTOP 19
#define REGISTER_WORDS 32 /* a mask bounds an index */

#define MIN_BYTES(a, b) ((a) < (b) ? (a) : (b))

#define ID_MAP(name, value_type, size)                \
	struct {                                      \
		__uint(type, BPF_MAP_TYPE_HASH);      \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(max_entries, size);            \
		__type(key, uint32_t);                \
		__type(value, value_type);            \
	} name SEC(".maps")

ID_MAP(followed, uint32_t, 1 << 15); /* an enum uprobe_following for each pid */
ID_MAP(jumps, struct uprobe_jump, 1 << 16); /* by probe */
ID_MAP(rows, struct uprobe_row, 1 << 14);
ID_MAP(captures, struct uprobe_captures, 1 << 16); /* by probe */
ID_MAP(losses, uint32_t, 1 << 14); /* hits that each tid has dropped since its last record */

/* Hits leave the rest of the ring to news, which must not be lost. */
const volatile uint64_t hit_limit_bytes;

const volatile bool captures_values;

bool stopped; /* removing the probes takes a while */
uint64_t lost_hits;
uint64_t lost_news;

static __always_inline void count_loss(uint32_t tid, uint32_t *count)
{
	uint32_t one = 1;

	__sync_fetch_and_add(&lost_hits, 1);
	if (count)
		++*count;
	else
		bpf_map_update_elem(&losses, &tid, &one, BPF_ANY);
}

/* A sleepable program must not hold a reservation, which would stall the reader: so it copies. */
static __always_inline void send(struct uprobe_record *record, uint32_t size, bool is_hit)
{
	uint32_t tid = record->tid;
	uint32_t *count = lost_hits ? bpf_map_lookup_elem(&losses, &tid) : NULL;
	bool has_room = !is_hit || bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < hit_limit_bytes;

	if (stopped)
		return;
	record->lost = count ? *count : 0;
	record->time_ns = bpf_ktime_get_ns();
	if (has_room && !bpf_ringbuf_output(&ring, record, size, BPF_RB_NO_WAKEUP)) {
		if (count)
			bpf_map_delete_elem(&losses, &tid);
	} else if (is_hit) {
		count_loss(tid, count);
	} else {
		__sync_fetch_and_add(&lost_news, 1);
	}
}

static __always_inline uint64_t user_word(uint64_t address)
{
	uint64_t word;

	bpf_copy_from_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline int64_t jump_distance(struct pt_regs *regs, uint32_t probe)
{
	const struct uprobe_jump *jump = bpf_map_lookup_elem(&jumps, &probe);
	uint64_t words[REGISTER_WORDS] = { 0 }, target;

	if (!jump)
		return 0;
	bpf_probe_read_kernel(words, MIN_BYTES(sizeof(*regs), sizeof(words) - sizeof(*words)),
			      regs);
	/* JUMP_NO_REGISTER picks the last word, which is 0. */
	target = words[jump->base % REGISTER_WORDS] + jump->displacement +
		 (words[jump->index % REGISTER_WORDS] << (jump->index_shift & 3));
	if (jump->is_tested)
		return (int64_t)target;
	return (int64_t)((jump->in_memory ? user_word(target) : target) - PT_REGS_IP(regs));
}

static __always_inline void read_stack(struct uprobe_hit *hit, uint64_t description)
{
	hit->stack.low = user_word(description);
	hit->stack.high = hit->stack.low + user_word(description + 2 * sizeof(uint64_t));
}

/* Go moves a stack when it grows, and only distances from its top stay the same. */
static __always_inline bool try_goroutine(struct uprobe_hit *hit, uint64_t goroutine)
{
	uint64_t bounds[2];

	if (bpf_copy_from_user(bounds, sizeof(bounds), (void *)goroutine) || hit->sp < bounds[0] ||
	    hit->sp >= bounds[1])
		return false;
	hit->goroutine = goroutine;
	hit->sp = bounds[1] - hit->sp;
	return true;
}

static __always_inline void find_goroutine(struct uprobe_hit *hit, struct pt_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!try_goroutine(hit, goroutine_register(regs)))
		try_goroutine(hit, user_word(goroutine_variable(task)));
}

static __always_inline uint32_t following_of(struct task_struct *task)
{
	uint32_t pid = task_pid(task);
	uint32_t *following = bpf_map_lookup_elem(&followed, &pid);

	return following ? *following : 0;
}

/*
 * The ptracer takes the signal away, so the program never sees it. Should the ptracer die just
 * then, a stray SIGCHLD does no harm.
 */
static __always_inline void stop_if_held(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!stopped && task->ptrace && following_of(task) == FOLLOWED_AND_HELD)
		bpf_send_signal_thread(task->blocked.sig[0] & 1 << (SIGCHLD - 1) ? SIGSTOP :
										   SIGCHLD);
}

static __always_inline void add_sample(struct scratch *scratch, struct pt_regs *regs,
				       const struct uprobe_capture *capture)
{
	uint32_t number = capture->row;
	const struct uprobe_row *row = number ? bpf_map_lookup_elem(&rows, &number) : NULL;

	if (row)
		scratch_add_sample(scratch, regs, capture, row);
}

/* Returns false if the probe has nothing to capture. */
static __always_inline bool send_with_values(struct uprobe_hit *hit, struct pt_regs *regs)
{
	uint32_t probe = hit->cookie.probe;
	const struct uprobe_captures *wanted =
		captures_values ? bpf_map_lookup_elem(&captures, &probe) : NULL;
	struct scratch *scratch = wanted ? scratch_begin(hit, regs) : NULL;

	if (!scratch)
		return false;
	if (hit->record.kind == RECORD_RETURN) {
		add_sample(scratch, regs, &wanted->at_return);
	} else {
		for (int i = 0; i < UPROBE_CAPTURES; i++)
			add_sample(scratch, regs, &wanted->at_probe[i]);
		scratch_keep_result(scratch, regs, &wanted->keeping);
	}
	send(&scratch->hit.record, sizeof(*hit) + scratch->used % SAMPLES_BYTES, true);
	return true;
}

static __always_inline void report(struct pt_regs *regs, enum uprobe_record_kind kind)
{
	struct uprobe_hit hit = {
		.record = { .tid = current_tid(),
			    .kind = kind,
			    .cpu_flags = condition_flags(regs) },
		.cookie.word = bpf_get_attach_cookie(regs),
		.sp = PT_REGS_SP(regs),
	};

	if (!hit.cookie.reading && !hit.cookie.in_go &&
	    (!captures_values || hit.cookie.in_loader)) {
		send(&hit.record, __builtin_offsetof(struct uprobe_hit, stack),
		     !hit.cookie.in_loader);
		if (hit.cookie.in_loader)
			stop_if_held();
		return;
	}
	if (hit.cookie.reading == READS_JUMP)
		hit.jump_distance = jump_distance(regs, hit.cookie.probe);
	else if (hit.cookie.reading == READS_CONTEXT)
		read_stack(&hit, PT_REGS_PARM1(regs) + CONTEXT_STACK_OFFSET);
	else if (hit.cookie.reading == READS_SIGNAL_STACK)
		read_stack(&hit, PT_REGS_PARM1(regs));
	if (hit.cookie.in_go)
		find_goroutine(&hit, regs);
	if (!send_with_values(&hit, regs))
		send(&hit.record, sizeof(hit), true);
}

SEC("uprobe.s")
int on_probe(struct pt_regs *regs)
{
	report(regs, RECORD_PROBE);
	return 0;
}

SEC("uretprobe.s")
int on_return(struct pt_regs *regs)
{
	report(regs, RECORD_RETURN);
	return 0;
}

SEC("tp_btf/signal_deliver")
int BPF_PROG(on_signal, int number)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	struct uprobe_hit hit = { .record.kind = RECORD_FAULT };

	if (number >= 32 || !(FAULTS & 1 << number) || !following_of(task))
		return 0;
	hit.record.pid = task_pid(task);
	hit.record.tid = task_tid(task);
	hit.sp = PT_REGS_SP(regs);
	hit.fault_address = PT_REGS_IP(regs);
	send(&hit.record, sizeof(hit), true);
	return 0;
}

static __always_inline void tell(struct uprobe_news *news, struct task_struct *task,
				 enum uprobe_record_kind kind)
{
	news->record.kind = kind;
	news->record.pid = task_pid(task);
	news->record.tid = task_tid(task);
	if (!news->name[0])
		BPF_CORE_READ_STR_INTO(&news->name, task, comm);
	send(&news->record, sizeof(*news), false);
}

static long note_stack(struct task_struct *task, struct vm_area_struct *area,
		       struct uprobe_news *news)
{
	news->stack_low = area->vm_start;
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_clone, struct task_struct *parent, struct task_struct *child)
{
	uint32_t following = following_of(parent);
	struct uprobe_news news = { 0 };
	uint64_t sp;

	if (!following)
		return 0;
	news.new_pid = task_pid(child);
	news.new_tid = task_tid(child);
	if (news.new_pid == news.new_tid &&
	    bpf_map_update_elem(&followed, &news.new_pid, &following, BPF_ANY))
		__sync_fetch_and_add(&lost_news, 1);
	sp = PT_REGS_SP((struct pt_regs *)bpf_task_pt_regs(child));
	if (sp && sp != PT_REGS_SP((struct pt_regs *)bpf_task_pt_regs(parent))) {
		news.stack_high = sp;
		bpf_find_vma(parent, sp - 1, note_stack, &news, 0);
	}
	tell(&news, parent, RECORD_CLONE);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct uprobe_news news = { 0 };

	if (following_of(task))
		tell(&news, task, RECORD_EXEC);
	return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(on_rename, struct task_struct *task, const char *name)
{
	struct uprobe_news news = { 0 };

	if (!following_of(task))
		return 0;
	bpf_probe_read_kernel_str(news.name, sizeof(news.name), name);
	tell(&news, task, RECORD_RENAME);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit, struct task_struct *task)
{
	struct uprobe_news news = { .wait_status = task->exit_code,
				    .ends_alone = !(task->signal->flags & SIGNAL_GROUP_EXIT) };
	bool is_last = !task->signal->live.counter;

	if (!following_of(task))
		return 0;
	tell(&news, task, is_last ? RECORD_PROCESS_END : RECORD_THREAD_END);
	if (is_last)
		bpf_map_delete_elem(&followed, &news.record.pid);
	return 0;
}
