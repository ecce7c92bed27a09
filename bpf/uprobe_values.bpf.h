/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Runs the rows of format/capture.h at a probe. BPF cannot read floating-point registers. */
#pragma once

#include "bpf/common.bpf.h"
#include "format/uprobe.h"

#define PAGE_BYTES 4096 /* at least */
#define ARGUMENT_REGISTERS 16
#define KEPT_RESULTS (RESULT_ADDRESS_REGISTER ? 256 : 1)
#define STACK_ALIGNMENT 16

/* Offsets are masked with this for the verifier, and a step may go on beyond it. */
#define SAMPLES_BYTES 4096
#define STEP_BYTES_LIMIT 255

/* A sleepable program can be preempted, so each thread has its own. */
struct scratch {
	uint64_t registers[ARGUMENT_REGISTERS];
	uint64_t caller;
	uint64_t slot;
	uint32_t data; /* where the bytes of the sample at hand begin */
	uint32_t used;
	uint32_t failed;
	struct kept_result {
		uint64_t slot, address;
	} kept[KEPT_RESULTS]; /* by slot. If another call takes the place, the result is unknown */
	struct uprobe_hit hit;
	uint8_t samples[SAMPLES_BYTES + 2 * (STEP_BYTES_LIMIT + 1)];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct scratch);
} scratches SEC(".maps");

struct row_run {
	struct scratch *scratch;
	const struct uprobe_row *row;
};

static __always_inline uint64_t *word_at(struct scratch *scratch, uint32_t offset)
{
	barrier_var(offset);
	return (uint64_t *)&scratch->samples[offset & (SAMPLES_BYTES - sizeof(uint64_t))];
}

static __always_inline bool copy_in(void *to, uint64_t address, uint64_t bytes)
{
	barrier_var(bytes);
	return !bpf_copy_from_user(to, bytes & STEP_BYTES_LIMIT, (void *)address);
}

/* Only copying brings a page in, and only the other helper stops at a NUL. */
static __always_inline uint32_t add_string(uint64_t *head, uint64_t address, uint64_t length,
					   bool counted)
{
	uint64_t wanted = counted && length < CAPTURE_STRING_BYTES ? length : CAPTURE_STRING_BYTES;
	uint64_t in_page = PAGE_BYTES - address % PAGE_BYTES, state = STRING_CUT;
	long found;

	if (!copy_in(head + 1, address, wanted)) {
		wanted = in_page < wanted && copy_in(head + 1, address, in_page) ? in_page : 0;
		if (!wanted)
			state = address ? STRING_UNREADABLE : STRING_NULL;
	}
	if (counted && wanted == length)
		state = STRING_WHOLE;
	if (!counted && wanted) {
		found = bpf_probe_read_user_str(head + 1, CAPTURE_STRING_BYTES + 2,
						(void *)address);
		if (found > 0 && found <= CAPTURE_STRING_BYTES + 1) {
			wanted = found - 1;
			state = STRING_WHOLE;
		} else {
			copy_in(head + 1, address, wanted);
		}
	}
	*head = wanted | state << 32;
	return sizeof(*head) + capture_padded(wanted);
}

static long run_step(uint32_t index, struct row_run *run)
{
	struct scratch *scratch = run->scratch;
	const struct capture_step *step = &run->row->steps[index % UPROBE_ROW_STEPS];
	uint64_t *out = word_at(scratch, scratch->used);
	uint64_t pointer = *word_at(scratch, scratch->data + step->from);

	if (step->action >= CAPTURE_STRING) {
		scratch->used +=
			add_string(out, pointer, *word_at(scratch, scratch->data + step->size),
				   step->action == CAPTURE_COUNTED_STRING);
		return 0;
	}
	scratch->used += capture_padded(step->size);
	if (step->action == CAPTURE_REGISTER)
		*out = scratch->registers[step->from % ARGUMENT_REGISTERS];
	else if (step->action == CAPTURE_CALLER)
		*out = scratch->caller;
	else if (step->action == CAPTURE_CPU)
		*out = bpf_get_smp_processor_id();
	else if (step->action < CAPTURE_STACK)
		*out = 0;
	else if (!copy_in(out, step->action == CAPTURE_STACK ? scratch->slot + step->from : pointer,
			  step->size))
		scratch->failed |= 1u << step->bit % CAPTURE_READ_LIMIT;
	return 0;
}

/* Returns NULL if there is no memory. */
static __always_inline struct scratch *scratch_begin(const struct uprobe_hit *hit,
						     struct pt_regs *regs)
{
	struct scratch *scratch = bpf_task_storage_get(&scratches, bpf_get_current_task_btf(), NULL,
						       BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!scratch)
		return NULL;
	scratch->hit = *hit;
	scratch->used = 0;
	copy_value_registers(scratch->registers, regs);
	return scratch;
}

static __always_inline struct kept_result *kept_for(struct scratch *scratch, uint64_t slot)
{
	return &scratch->kept[slot / STACK_ALIGNMENT % KEPT_RESULTS];
}

static __always_inline void scratch_keep_result(struct scratch *scratch, struct pt_regs *regs,
						const struct uprobe_keeping *keeping)
{
	uint64_t slot = PT_REGS_SP(regs) + keeping->slot;

	if (keeping->is_wanted)
		*kept_for(scratch, slot) = (struct kept_result){
			slot,
			keeping->is_disturbed ? 0 : scratch->registers[RESULT_ADDRESS_REGISTER]
		};
}

static __always_inline void scratch_add_sample(struct scratch *scratch, struct pt_regs *regs,
					       const struct uprobe_capture *capture,
					       const struct uprobe_row *row)
{
	struct row_run run = { scratch, row };
	uint32_t start = scratch->used;

	scratch->slot = PT_REGS_SP(regs) + capture->slot;
	if (RESULT_ADDRESS_REGISTER) {
		const struct kept_result *kept = kept_for(scratch, scratch->slot);

		scratch->registers[RESULT_ADDRESS_REGISTER + 1] =
			kept->slot == scratch->slot ? kept->address : 0;
	}
	scratch->caller = PT_REGS_IP(regs) + capture->call_bytes;
	if (!capture->call_bytes && !RETURN_ADDRESS_IN_SLOT)
		scratch->caller = PT_REGS_RET(regs);
	else if (!capture->call_bytes)
		copy_in(&scratch->caller, scratch->slot, sizeof(scratch->caller));
	scratch->failed = 0;
	scratch->data = scratch->used = start + sizeof(struct sample);
	bpf_loop(row->count, run_step, &run, 0);
	*word_at(scratch, start) = sample_word((struct sample){
		capture->row, scratch->used - scratch->data, scratch->failed, capture->step, 0 });
}
