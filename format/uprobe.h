/* What the uprobe engine's BPF programs and the recorder tell each other. */
#pragma once

#include <stdint.h>

#include "format/capture.h"

/* What a probe reads beside the stack pointer. */
enum uprobe_reading {
	READS_NOTHING,
	READS_JUMP, /* how far an indirect jump goes */
	READS_CONTEXT, /* the stack of the ucontext_t in the first argument */
	READS_SIGNAL_STACK, /* that of the stack_t there */
};

/* A probe's cookie. */
union uprobe_cookie {
	uint64_t word;
	struct {
		uint32_t probe : 28; /* the number of its first step, among those of all plans */
		uint32_t reading : 2;
		uint32_t in_go : 1;
		uint32_t in_loader : 1; /* a held thread stops here */
		uint32_t binding; /* which module of which process */
	};
};

#define JUMP_NO_REGISTER 0xff

/* An indirect jump's operand. Registers are indices of words in struct pt_regs. */
struct uprobe_jump {
	int32_t displacement;
	uint8_t base;
	uint8_t index;
	uint8_t index_shift;
	uint8_t in_memory : 1;
	uint8_t is_tested : 1; /* by a branch: its value is reported in place of a distance */
};

#define UPROBE_ROW_STEPS 32
#define UPROBE_CAPTURES 3
#define UPROBE_RETURN_STEP 0xff

struct uprobe_row {
	uint64_t count;
	struct capture_step steps[UPROBE_ROW_STEPS];
};

/* The rows that one probe runs. Their samples follow the whole struct uprobe_hit. */
struct uprobe_captures {
	struct uprobe_capture {
		int32_t slot; /* where the return address is, from the stack pointer */
		uint16_t row; /* or 0 */
		uint8_t step; /* among the probe's; it stands in the sample in place of a kind */
		uint8_t call_bytes; /* if the probe is on the call, which has yet to push that
				       address */
	} at_probe[UPROBE_CAPTURES], at_return;

	/* Of a call that begins here, if its exit will ask for ABI_KEPT_REGISTER. */
	struct uprobe_keeping {
		int32_t slot;
		uint16_t is_wanted;
		uint16_t is_disturbed;
	} keeping;
};

/* What the programs know about a process, by its pid. */
enum uprobe_following {
	FOLLOWED = 1,
	FOLLOWED_AND_HELD, /* the recorder is its ptracer */
};

enum uprobe_record_kind {
	/* These are a struct uprobe_hit. */
	RECORD_PROBE,
	RECORD_RETURN, /* of a uretprobe */
	RECORD_FAULT, /* an instruction has raised a signal */

	/* These are a struct uprobe_news. */
	RECORD_CLONE,
	RECORD_EXEC,
	RECORD_RENAME,
	RECORD_THREAD_END,
	RECORD_PROCESS_END, /* of its last thread */
};

struct uprobe_record {
	uint64_t time_ns;
	uint32_t tid;
	uint16_t kind;
	uint16_t cpu_flags;
	uint32_t lost; /* this thread's hits that were dropped since its last record */
	uint32_t pid; /* not in the hit of a probe */
};

struct uprobe_hit {
	struct uprobe_record record;
	union uprobe_cookie cookie;
	uint64_t sp;

	/* The record ends here unless it has these. */
	union {
		int64_t jump_distance;
		uint64_t fault_address; /* of the instruction */
		struct {
			uint64_t low;
			uint64_t high;
		} stack;
	};
	uint64_t goroutine; /* with this, sp is the distance from the top of its stack */
};

struct uprobe_news {
	struct uprobe_record record;
	uint32_t new_pid; /* of a clone */
	uint32_t new_tid;
	uint64_t stack_low; /* 0 if it could not be found */
	uint64_t stack_high; /* 0 if a clone stays on its parent's stack */
	int32_t wait_status;
	uint32_t ends_alone; /* the rest of its process goes on */
	char name[16];
};
