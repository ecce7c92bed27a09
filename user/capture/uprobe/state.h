/* Inside the uprobe engine: the processes that it follows, and their probes. */
#pragma once

#include "user/base/hash.h"
#include "user/capture/mappings.h"
#include "user/capture/uprobe/engine.h"
#include "user/capture/uprobe/links.h"
#include "user/plan/uprobes.h"

/* A plan's probes in one process. It outlasts their links, since hits may still be in the ring. */
struct binding {
	struct followed_process *process;
	const struct uprobe_plan *plan; /* NULL for the probe in the loader */
	uint32_t first_probe;
	uint32_t number;

	/* Hits at other times come from only some of the probes. */
	uint64_t ready_ns;
	uint64_t ended_ns;

	/* It may have only a share of the plan's probes. */
	ARRAY(uint32_t) probes; /* their first steps */
	size_t probe_count; /* that it has linked */
	link_list links; /* they are among its file's */
	bool has_successor; /* which was ready when this one ended */
};

/* A file that a process has mapped as code. */
struct mapped_file {
	struct mapping mapping;
	struct module *module; /* NULL if it is none */
	uint64_t bias; /* of its addresses in the process */
	link_list links;
	struct binding *binding; /* of its plan, if it has one */
	ARRAY(struct binding *) shares; /* that one and the others, while they have links */
	bool is_planned;
	bool is_bound;
	bool is_present;
};

struct goroutine {
	uint64_t address;
	uint64_t top; /* of the stack that is made up for it */
	UT_hash_handle hh;
};

/* One image of a process: an exec makes a new one. */
struct followed_process {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t serial;
	uint32_t layout; /* the catalog's number for its files, or 0 until that is needed */
	uint32_t stale_tid; /* a thread by which to look at its modules again, or 0 */
	bool is_held;
	bool is_older; /* than the recording, so others may have changed its code */
	bool is_settled; /* the modules that it started with have their probes */
	bool is_fork; /* it has made no exec */
	bool has_more_files; /* to bind in the next round */
	bool has_probes;
	uint64_t linking_ns; /* spent on its links so far */
	uint64_t bequest_ns; /* what the probes in its code take to set, with those that it has
				inherited */
	size_t probe_count; /* that have been divided into shares */
	uint64_t born_ns; /* of its fork or exec, while it runs on without all its probes; else 0 */
	uint64_t loader_state; /* the address of its struct r_debug, or 0 */
	ARRAY(struct mapped_file) files;
	ARRAY(struct binding *) bindings;
	ARRAY(const struct uprobe_plan *) fill_ins; /* all that the server has asked for */
	struct followed_thread *threads;
	struct goroutine *goroutines;
	UT_hash_handle hh;
};

/* Signal handlers come between a jump and its target. */
#define OPEN_JUMPS 4

struct followed_thread {
	uint32_t tid;
	struct followed_process *process;
	struct followed_thread *prev, *next;
	uint64_t stack_low;
	uint64_t stack_high;
	struct open_jump {
		uint64_t slot; /* 0 if the place is free */
		enum uprobe_step_kind kind;
	} jumps[OPEN_JUMPS];
	uint64_t handover_ns; /* when the newest binding that it has hit was ready */
	UT_hash_handle hh;
};

struct numbered_plan {
	const struct uprobe_plan *plan;
	uint32_t first_probe;
};

/* What it takes to follow the processes that do not wait for their probes. */
struct newcomers {
	uint64_t paid_ns; /* the moment by which their links so far will have been earned */
	uint64_t longest_delay_ns;
	size_t missed;
	double debt_ns; /* what children that ended without probes have cost, beyond the budget, */
	uint64_t debt_at_ns; /* as of then */
};

struct uprobe_engine {
	struct source source;
	const struct record_options *options;
	struct catalog *catalog;
	struct roster *roster;
	struct fill_in *fill_in; /* NULL unless it only helps libweft.so */
	struct thinning *thinning; /* NULL without a budget */
	bool has_return_probes;

	struct uprobe_bpf *programs; /* NULL until they are loaded */
	struct ring_reader *reader;
	struct linker linker;

	struct followed_process *processes;
	struct followed_thread *threads;
	ARRAY(uint32_t) stale_pids;
	ARRAY(struct binding *) bindings; /* by number; NULL once the process is gone */
	ARRAY(struct numbered_plan) plans;
	uint32_t probe_count;
	uint32_t last_serial;
	size_t hit_count;
	size_t hit_bytes; /* of the record at hand */
	struct newcomers newcomers;
	char *failure; /* of the latest module that got none */
};

/* engine.c */

/* Takes in all that the ring has. */
bool engine_read(struct uprobe_engine *engine);
void engine_tell_following(struct uprobe_engine *engine, const struct followed_process *process);
bool engine_tell_jump(struct uprobe_engine *engine, uint32_t probe, const struct uprobe_jump *jump);
bool engine_tell_row(struct uprobe_engine *engine, uint32_t number, const struct uprobe_row *row);

/* If that fails, the probe's values are shown as unknown. */
void engine_tell_captures(struct uprobe_engine *engine, uint32_t probe,
			  const struct uprobe_captures *captures);

/* values.c */

/* @steps are all that the probe has. */
void values_tell_probe(struct uprobe_engine *engine, uint32_t probe,
		       const struct uprobe_step *steps, size_t count);

/* Posts an entry or an exit with the sample that @hit has for a step, if it has one. */
void values_post(struct uprobe_engine *engine, const struct followed_thread *thread,
		 struct post post, const struct uprobe_hit *hit, const struct recipes *recipes,
		 size_t step_index);

/* tasks.c */

struct followed_process *process_find(const struct uprobe_engine *engine, uint32_t pid);
struct followed_process *process_add(struct uprobe_engine *engine, uint32_t pid,
				     uint32_t parent_pid);
void process_remove(struct uprobe_engine *engine, struct followed_process *process);

/* Its modules may have changed. */
void process_mark_stale(struct uprobe_engine *engine, struct followed_process *process,
			uint32_t tid);

struct followed_thread *thread_find(const struct uprobe_engine *engine, uint32_t tid);

/* For one that is older than the recording, whose stack is the one that holds @sp. */
struct followed_thread *thread_meet(struct uprobe_engine *engine, struct followed_process *process,
				    uint32_t tid, uint64_t sp, uint64_t time_ns);
void thread_post(struct uprobe_engine *engine, const struct followed_thread *thread,
		 const struct post *post);
void thread_note_loss(struct uprobe_engine *engine, struct followed_thread *thread, uint32_t count,
		      uint64_t time_ns);
void tasks_take_news(struct uprobe_engine *engine, const struct uprobe_news *news);

/* hits.c */

void hits_take(struct uprobe_engine *engine, const struct uprobe_hit *hit);
void hits_take_fault(struct uprobe_engine *engine, const struct uprobe_hit *fault);

/* modules.c */

/* Gives probes to the modules that a stale process has gained; those it has lost lose theirs. */
void modules_refresh(struct uprobe_engine *engine, struct followed_process *process);
void modules_release(struct uprobe_engine *engine, struct followed_process *process);

/* Replaces the links of those whose plans have been thinned. */
void modules_relink(struct uprobe_engine *engine, struct followed_process *process);

/* newcomers.c */

#define FORKS_TOO_OFTEN                                                                           \
	"it forks many short children, and uprobes slow each of them down; --engine=inproc does " \
	"not"

/* Until the links of a process have been timed, this guesses. */
void newcomers_expect(struct followed_process *parent, const struct uprobe_plan *plan);

/* Whether @process may have its probes set now. */
bool newcomer_is_due(const struct uprobe_engine *engine, const struct followed_process *process);

void newcomer_pay(struct uprobe_engine *engine, struct followed_process *process,
		  uint64_t since_ns);

/* It has all of them; or it is gone, with or without them. */
void newcomer_settle(struct uprobe_engine *engine, struct followed_process *process);
void newcomer_leave(struct uprobe_engine *engine, const struct followed_process *process);

/* Before that, if it has exited. */
void newcomer_end(struct uprobe_engine *engine, const struct followed_process *process);

/* Says in the trace what they have missed. */
void newcomers_report(struct uprobe_engine *engine);

/* prices.c */

struct probe_prices {
	double emulated_ns;
	double stepped_ns;
	double return_ns; /* beyond the probe of the entry */
};

struct probe_prices prices_measure(struct uprobe_engine *engine);

/* thinning.c */

void thinning_poll(struct thinning *thinning);
bool thinning_ends_recording(const struct thinning *thinning); /* it may be NULL */
void thinning_give_up(struct thinning *thinning, uint32_t pid, const char *obstacle);

/* A call has ended at its jump to a dropped function. */
void thinning_note_early_end(struct thinning *thinning);
void thinning_charge(struct thinning *thinning, const struct binding *binding,
		     const struct uprobe_hit *hit);

/* fill_in.c */

void fill_in_poll(struct uprobe_engine *engine);
void fill_in_close(struct fill_in *fill_in);

/* Lists the plan's functions as skipped. */
void fill_in_give_up(struct uprobe_engine *engine, const struct uprobe_plan *plan);

/* binding.c */

/* @path leads to the file. These say in the trace what went wrong, if anything does. */
void bind_plan(struct uprobe_engine *engine, struct followed_process *process,
	       struct mapped_file *file, const char *path, const struct uprobe_plan *plan);
void unbind(struct uprobe_engine *engine, struct mapped_file *file);

/* Replaces the links that have dropped probes. No hit is missed meanwhile, and none counts twice.
 */
void rebind(struct uprobe_engine *engine, struct mapped_file *file, const char *path);
void bind_loader(struct uprobe_engine *engine, struct followed_process *process,
		 struct mapped_file *file, const char *path, uint64_t address);
