/* Reads and changes a stopped thread's registers, and knows the kernel's signal frames. */
#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch_inproc.h"
#include "arch_remote.h"

#define SYSCALL_BYTES 2
#define SYSCALL_CODE 0x050f
#define MOVE_TO_EAX 0xb8
#define RED_ZONE_BYTES 128
#define DIRECTION_FLAG 0x400
#define USER_SEGMENTS UINT64_C(0x002b000000000033) /* %ss and %cs, as a frame holds them */
#define FRAME_FLAGS 7 /* UC_FP_XSTATE, UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS */

/* The layout of XSAVE, and the marks by which the kernel knows it in a frame. */
#define VECTOR_LIMIT_BYTES 32768
#define VECTOR_LEAST_BYTES 576
#define VECTOR_ALIGNMENT 64
#define VECTOR_NOTE_AT 464
#define VECTOR_FEATURES_AT 512
#define VECTOR_LEGACY_FEATURES 3
#define VECTOR_FIRST_MARK 0x46505853
#define VECTOR_LAST_MARK 0x46505845
#define CPUID_VECTORS 0xd

struct vector_note {
	uint32_t mark;
	uint32_t marked_bytes;
	uint64_t features;
	uint32_t bytes;
};

struct frame {
	uint64_t return_address;
	ucontext_t context; /* the kernel's ends with the first word of the mask */
};

bool arch_thread_read(pid_t tid, struct arch_thread *thread)
{
	return !ptrace(PTRACE_GETREGS, tid, 0, &thread->registers);
}

bool arch_thread_write(pid_t tid, const struct arch_thread *thread)
{
	return !ptrace(PTRACE_SETREGS, tid, 0, &thread->registers);
}

bool arch_thread_prepare_replay(struct arch_thread *thread)
{
	(void)thread;
	return false;
}

bool arch_thread_read_replayed(pid_t tid, struct arch_thread *thread)
{
	return arch_thread_read(tid, thread);
}

void arch_thread_recall(struct arch_thread *thread, const long call[7])
{
	(void)thread;
	(void)call;
}

uint64_t arch_thread_pc(const struct arch_thread *thread)
{
	return thread->registers.rip;
}

void arch_thread_set_pc(struct arch_thread *thread, uint64_t pc)
{
	thread->registers.rip = pc;
}

uint64_t arch_thread_sp(const struct arch_thread *thread)
{
	return thread->registers.rsp;
}

/* glibc's control block begins with its own address, and has it again in the third word. */
uint64_t arch_thread_storage(const struct arch_thread *thread, int memory)
{
	uint64_t pointer = thread->registers.fs_base, words[3] = { 0 };

	if (pread(memory, words, sizeof(words), (off_t)pointer) != sizeof(words))
		return 0;
	return words[0] == pointer && words[2] == pointer ? pointer : 0;
}

long arch_thread_syscall(const struct arch_thread *thread, long call[7])
{
	const struct user_regs_struct *is = &thread->registers;
	const uint64_t words[7] = {
		is->orig_rax, is->rdi, is->rsi, is->rdx, is->r10, is->r8, is->r9
	};

	memcpy(call, words, sizeof(words));
	return call[0] = MAX(call[0], ARCH_NO_SYSCALL);
}

long arch_thread_result(const struct arch_thread *thread)
{
	return (long)thread->registers.rax;
}

bool arch_thread_will_restart(const struct arch_thread *thread)
{
	return (long)thread->registers.orig_rax >= 0 &&
	       asks_for_restart(arch_thread_result(thread));
}

void arch_thread_undo_interruption(struct arch_thread *thread)
{
	thread->registers.rax = -ERESTARTNOHAND;
}

bool arch_thread_replace_syscall(pid_t tid, const long call[7], uint64_t pc)
{
	struct arch_thread thread;
	struct user_regs_struct *is = &thread.registers;
	unsigned long long *const places[7] = { &is->orig_rax, &is->rdi, &is->rsi, &is->rdx,
						&is->r10,      &is->r8,	 &is->r9 };

	if (!arch_thread_read(tid, &thread))
		return false;
	for (int at = 0; at < 7; at++)
		*places[at] = call[at];
	is->rip = pc;
	return arch_thread_write(tid, &thread);
}

void arch_remote_shift_distance(uint8_t *field, int32_t bytes)
{
	arch_shift_distance(field, bytes);
}

const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size)
{
	static const uint8_t bytes[] = { 0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05 };

	return memmem(code, size, bytes, sizeof(bytes));
}

/* The kernel takes no more than the thread may use, so this goes by what it does use. */
static uint32_t vector_bytes_for(uint64_t features)
{
	static uint32_t ends[64];
	uint32_t bytes = VECTOR_LEAST_BYTES, size, offset, unused[2];

	for (unsigned int feature = 2; feature < 64; feature++) {
		if (!(features >> feature & 1))
			continue;
		if (!ends[feature]) {
			__cpuid_count(CPUID_VECTORS, feature, size, offset, unused[0], unused[1]);
			ends[feature] = offset + size;
		}
		bytes = MAX(bytes, ends[feature]);
	}
	return bytes;
}

static bool put(int memory, uint64_t address, const void *bytes, size_t size)
{
	return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

/* Returns where they begin, below @top; or 0. */
static uint64_t put_vectors(struct arch_detour *detour, pid_t tid, int memory, uint64_t top)
{
	struct iovec state = { detour->vectors = malloc(VECTOR_LIMIT_BYTES), VECTOR_LIMIT_BYTES };
	struct vector_note note = { .mark = VECTOR_FIRST_MARK };
	const uint32_t last_mark = VECTOR_LAST_MARK;
	uint64_t start;

	if (!state.iov_base || ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &state))
		return 0;
	detour->vector_bytes = state.iov_len;
	memcpy(&note.features, (char *)state.iov_base + VECTOR_FEATURES_AT, sizeof(note.features));
	note.features |= VECTOR_LEGACY_FEATURES;
	note.bytes = vector_bytes_for(note.features);
	note.marked_bytes = note.bytes + sizeof(last_mark);
	start = (top - note.marked_bytes) & -VECTOR_ALIGNMENT;
	if (!put(memory, start, state.iov_base, note.bytes) ||
	    !put(memory, start + VECTOR_NOTE_AT, &note, sizeof(note)) ||
	    !put(memory, start + note.bytes, &last_mark, sizeof(last_mark)))
		return 0;
	return start;
}

/* After a signal's frame the kernel has forgotten how to go on with a call, so it begins anew. */
static void restart_by_hand(struct user_regs_struct *is, int memory)
{
	uint8_t before[5] = { 0 };

	is->rip -= SYSCALL_BYTES;
	is->rax = is->orig_rax;
	if (is->rax == SYS_restart_syscall &&
	    pread(memory, before, sizeof(before), (off_t)(is->rip - sizeof(before))) > 0 &&
	    before[0] == MOVE_TO_EAX && !before[3] && !before[4])
		is->rax = before[1] | before[2] << 8;
}

static void fill_context(mcontext_t *context, const struct user_regs_struct *is)
{
	const uint64_t words[NGREG] = {
		is->r8,
		is->r9,
		is->r10,
		is->r11,
		is->r12,
		is->r13,
		is->r14,
		is->r15,
		is->rdi,
		is->rsi,
		is->rbp,
		is->rbx,
		is->rdx,
		is->rax,
		is->rcx,
		is->rsp,
		is->rip,
		is->eflags,
		is->cs | is->ss << 48,
	};

	memcpy(context->gregs, words, sizeof(words));
}

bool arch_detour_is_possible(pid_t tid)
{
	(void)tid;
	return true;
}

bool arch_detour_begin(struct arch_detour *detour, pid_t tid, const struct arch_thread *thread,
		       int memory)
{
	struct frame frame = { detour->signal_return, { .uc_flags = FRAME_FLAGS } };
	struct user_regs_struct resumed = thread->registers;
	uint64_t vectors;

	detour->room = (resumed.rsp - RED_ZONE_BYTES - detour->room_bytes) & -VECTOR_ALIGNMENT;
	vectors = put_vectors(detour, tid, memory, detour->room);
	if (arch_thread_will_restart(thread))
		restart_by_hand(&resumed, memory);
	fill_context(&frame.context.uc_mcontext, &resumed);
	frame.context.uc_mcontext.fpregs = (fpregset_t)vectors;
	memcpy(&frame.context.uc_sigmask, &detour->blocked, sizeof(detour->blocked));
	detour->start = ((vectors - sizeof(frame)) & -16) - sizeof(frame.return_address);
	detour->result = detour->start + offsetof(struct frame, context.uc_mcontext.gregs[REG_RAX]);
	return vectors && put(memory, detour->start, &frame, sizeof(frame));
}

void arch_detour_call(const struct arch_detour *detour, struct arch_thread *thread,
		      uint64_t function, uint64_t first, uint64_t second)
{
	struct user_regs_struct *is = &thread->registers;

	/* With no function, it is as if one had just returned. */
	is->rip = function ?: detour->signal_return;
	is->rsp = detour->start + (function ? 0 : sizeof(uint64_t));
	is->rdi = first;
	is->rsi = second;
	is->orig_rax = ARCH_NO_SYSCALL;
	is->eflags &= ~DIRECTION_FLAG;
}

bool arch_detour_undo(const struct arch_detour *detour, pid_t tid, const struct arch_thread *thread,
		      int memory)
{
	struct iovec state = { detour->vectors, detour->vector_bytes };
	const struct frame nothing = { 0 };

	return !ptrace(PTRACE_SETREGSET, tid, NT_X86_XSTATE, &state) &&
	       arch_thread_write(tid, thread) &&
	       put(memory, detour->start, &nothing, sizeof(nothing));
}

void arch_detour_free(struct arch_detour *detour)
{
	free(detour->vectors);
	detour->vectors = NULL;
}

bool arch_next_signal_frame(const uint64_t *words, size_t count, struct arch_signal_frame *frame)
{
	const size_t first = offsetof(ucontext_t, uc_mcontext.gregs) / sizeof(*words);
	const size_t mask = offsetof(ucontext_t, uc_sigmask) / sizeof(*words);

	for (size_t at = frame->pc_index; at + mask < count; at++) {
		const uint64_t *registers = words + at + first;

		if (registers[REG_CSGSFS] == USER_SEGMENTS && words[at] <= FRAME_FLAGS) {
			*frame = (struct arch_signal_frame){ at + first + REG_RIP,
							     registers[REG_RSP], words[at + mask],
							     (long)registers[REG_RAX],
							     registers[REG_RSI] };
			return true;
		}
	}
	return false;
}

bool arch_ends_with_syscall(uint32_t code)
{
	return code >> 8 * (sizeof(code) - SYSCALL_BYTES) == SYSCALL_CODE;
}
