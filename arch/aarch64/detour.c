/* Writes and finds the kernel's signal frames. */
#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <asm/ptrace.h>

#include "arch_remote.h"
#include "encoding.h"

#define STACK_ALIGNMENT 16
#define OP_MOVE_TO_X8 0xd2800008u /* of a number, in bits 5 to 20 */
#define MOVED_NUMBER_BITS (0xffffu << 5)

/* Newer than some headers. */
#define SET_STREAMING 0x40b
#define SET_MATRIX 0x40c
#define SET_SHADOW_STACK 0x410

/* The records that follow the general registers. The scalable ones may not fit, so they are extra.
 */
struct records {
	struct fpsimd_context floats;
	struct extra_context extra;
	struct _aarch64_ctx end __attribute__((aligned(STACK_ALIGNMENT)));
};

struct frame {
	siginfo_t about;
	ucontext_t context;
};

#define RECORDS_AT offsetof(struct frame, context.uc_mcontext.__reserved)
#define EXTRA_AT (RECORDS_AT + sizeof(struct records))

/* As ptrace has them. */
struct vectors {
	struct user_fpsimd_state floats;
	struct user_sve_header scalable; /* its registers follow, if there are any */
};

const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size)
{
	static const uint32_t words[] = { OP_MOVE_TO_X8 | SYS_rt_sigreturn << 5, OP_SVC };

	return memmem(code, size, words, sizeof(words));
}

/* No ordinary function may be called in streaming mode or with the matrix in use. */
bool arch_detour_is_possible(pid_t tid)
{
	struct user_sve_header streaming = { 0 }, matrix = { 0 };
	uint64_t shadow_stack = 0;

	register_set_read(tid, SET_STREAMING, &streaming, sizeof(streaming));
	register_set_read(tid, SET_MATRIX, &matrix, sizeof(matrix));
	register_set_read(tid, SET_SHADOW_STACK, &shadow_stack, sizeof(shadow_stack));
	return !(streaming.flags & SVE_PT_REGS_SVE) && matrix.size <= sizeof(matrix) &&
	       !shadow_stack;
}

/* Sets vector_bytes to the size of the scalable part, or to 0 if that is not live. */
static bool read_vectors(struct arch_detour *detour, pid_t tid)
{
	struct user_sve_header header = { 0 };
	struct vectors *vectors;

	register_set_read(tid, NT_ARM_SVE, &header, sizeof(header));
	detour->vector_bytes = header.flags & SVE_PT_REGS_SVE ? header.size : 0;
	detour->vectors = vectors = calloc(1, sizeof(*vectors) + detour->vector_bytes);
	return vectors &&
	       register_set_read(tid, NT_PRFPREG, &vectors->floats, sizeof(vectors->floats)) &&
	       (!detour->vector_bytes ||
		register_set_read(tid, NT_ARM_SVE, &vectors->scalable, detour->vector_bytes));
}

static size_t scalable_record_bytes(const struct arch_detour *detour)
{
	const struct vectors *vectors = detour->vectors;
	size_t bytes = SVE_SIG_CONTEXT_SIZE(sve_vq_from_vl(vectors->scalable.vl));

	return detour->vector_bytes ? (bytes + STACK_ALIGNMENT - 1) & -STACK_ALIGNMENT : 0;
}

static size_t frame_bytes(const struct arch_detour *detour)
{
	return sizeof(struct frame) + scalable_record_bytes(detour);
}

static void fill_records(const struct arch_detour *detour, char *frame)
{
	const struct vectors *vectors = detour->vectors;
	const uint32_t scalable_bytes = scalable_record_bytes(detour);
	struct records *records = (struct records *)(frame + RECORDS_AT);
	struct sve_context *scalable = (struct sve_context *)(frame + EXTRA_AT);

	records->floats =
		(struct fpsimd_context){ .head = { FPSIMD_MAGIC, sizeof(records->floats) },
					 .fpsr = vectors->floats.fpsr,
					 .fpcr = vectors->floats.fpcr };
	memcpy(records->floats.vregs, vectors->floats.vregs, sizeof(records->floats.vregs));
	if (!scalable_bytes)
		return;
	records->extra = (struct extra_context){ .head = { EXTRA_MAGIC, sizeof(records->extra) },
						 .datap = detour->start + EXTRA_AT,
						 .size = scalable_bytes + STACK_ALIGNMENT };
	*scalable = (struct sve_context){ .head = { SVE_MAGIC, scalable_bytes },
					  .vl = vectors->scalable.vl };
	memcpy((char *)scalable + SVE_SIG_REGS_OFFSET,
	       (const char *)&vectors->scalable + SVE_PT_SVE_OFFSET,
	       SVE_SIG_REGS_SIZE(sve_vq_from_vl(scalable->vl)));
}

/* After a signal's frame the kernel has forgotten how to go on with a call, so it begins anew. */
static void restart_by_hand(mcontext_t *context, pid_t tid, const struct arch_thread *thread)
{
	uint32_t before;

	context->pc -= INSTRUCTION_BYTES;
	context->regs[0] = thread->first_argument;
	context->regs[CALL_NUMBER_REGISTER] = thread->first_number;
	before = peek_instruction(tid, context->pc - INSTRUCTION_BYTES);
	if (thread->first_number == SYS_restart_syscall &&
	    (before & ~MOVED_NUMBER_BITS) == OP_MOVE_TO_X8)
		context->regs[CALL_NUMBER_REGISTER] = field(before, 5, 16);
}

static void fill_context(mcontext_t *context, pid_t tid, const struct arch_thread *thread)
{
	const struct user_regs_struct *is = &thread->registers;

	memcpy(context->regs, is->regs, sizeof(is->regs));
	context->sp = is->sp;
	context->pc = is->pc;
	context->pstate = is->pstate;
	if (arch_thread_will_restart(thread))
		restart_by_hand(context, tid, thread);
}

bool arch_detour_begin(struct arch_detour *detour, pid_t tid, const struct arch_thread *thread,
		       int memory)
{
	struct frame *frame = read_vectors(detour, tid) ? calloc(1, frame_bytes(detour)) : NULL;
	bool is_written;

	if (!frame)
		return false;
	detour->room = (thread->registers.sp - detour->room_bytes) & -STACK_ALIGNMENT;
	detour->start = detour->room - frame_bytes(detour);
	detour->result = detour->start + offsetof(struct frame, context.uc_mcontext.regs[0]);
	memcpy(&frame->context.uc_sigmask, &detour->blocked, sizeof(detour->blocked));
	fill_context(&frame->context.uc_mcontext, tid, thread);
	fill_records(detour, (char *)frame);
	is_written = pwrite(memory, frame, frame_bytes(detour), (off_t)detour->start) ==
		     (ssize_t)frame_bytes(detour);
	free(frame);
	return is_written;
}

void arch_detour_call(const struct arch_detour *detour, struct arch_thread *thread,
		      uint64_t function, uint64_t first, uint64_t second)
{
	struct user_regs_struct *is = &thread->registers;

	is->pc = function ?: detour->signal_return;
	is->sp = detour->start;
	is->regs[LR] = detour->signal_return;
	is->regs[0] = first;
	is->regs[1] = second;
	is->pstate &= ~(uint64_t)PSR_BTYPE_MASK; /* or it would have to land on a bti */
	thread->stage = CALL_NONE;
}

/* Of a thread in a call, the kernel would take x0 for a result, and drop the scalable registers. */
bool arch_detour_undo(const struct arch_detour *detour, pid_t tid, const struct arch_thread *thread,
		      int memory)
{
	const struct vectors *vectors = detour->vectors;
	const struct frame nothing = { 0 };

	return vectors &&
	       (thread->stage == CALL_LEAVING || set_call_number(tid, ARCH_NO_SYSCALL)) &&
	       register_set_write(tid, NT_PRFPREG, &vectors->floats, sizeof(vectors->floats)) &&
	       (!detour->vector_bytes ||
		register_set_write(tid, NT_ARM_SVE, &vectors->scalable, detour->vector_bytes)) &&
	       arch_thread_write(tid, thread) &&
	       pwrite(memory, &nothing, sizeof(nothing), (off_t)detour->start) == sizeof(nothing);
}

void arch_detour_free(struct arch_detour *detour)
{
	free(detour->vectors);
	detour->vectors = NULL;
}

#define WORD_OF(member) (offsetof(ucontext_t, member) / sizeof(uint64_t))

bool arch_next_signal_frame(const uint64_t *words, size_t count, struct arch_signal_frame *frame)
{
	const uint64_t mark = (uint64_t)sizeof(struct fpsimd_context) << 32 | FPSIMD_MAGIC;

	for (size_t at = frame->pc_index; at + WORD_OF(uc_mcontext.__reserved) < count; at++) {
		const uint64_t *context = words + at;

		if (context[WORD_OF(uc_mcontext.__reserved)] == mark &&
		    !context[WORD_OF(uc_flags)] && !context[WORD_OF(uc_link)]) {
			*frame = (struct arch_signal_frame){
				at + WORD_OF(uc_mcontext.pc), context[WORD_OF(uc_mcontext.sp)],
				context[WORD_OF(uc_sigmask)],
				(long)context[WORD_OF(uc_mcontext.regs)],
				context[WORD_OF(uc_mcontext.regs) + 1]
			};
			return true;
		}
	}
	return false;
}
