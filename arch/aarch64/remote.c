/*
 * Reads and changes a stopped thread's registers, and finds out which system call it is in.
 *
 * Before the kernel reports a stop, it forgets the call's number, and puts a thread that is to
 * repeat the call back at its svc. Only a stop at the call's exit shows more, and that hides x7.
 * Nothing shows the first argument of a call that has ended.
 */
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "arch_inproc.h"
#include "arch_remote.h"

#define HIDDEN_REGISTER 7
#define DTV_ENTRY_BYTES 16
#define FRAME_SLACK_BYTES 1024
#define SMALLEST_PAGE_BYTES 4096

/* These never wait to be repeated, and do not simply come back. */
static const long unfit_for_replay[] = { SYS_rt_sigreturn, SYS_execve, SYS_execveat,  SYS_clone,
					 SYS_clone3,	   SYS_exit,   SYS_exit_group };

size_t register_set_read(pid_t tid, int set, void *bytes, size_t size)
{
	struct iovec room = { bytes, size };

	return ptrace(PTRACE_GETREGSET, tid, (long)set, &room) ? 0 : room.iov_len;
}

bool register_set_write(pid_t tid, int set, const void *bytes, size_t size)
{
	return !ptrace(PTRACE_SETREGSET, tid, (long)set, &(struct iovec){ (void *)bytes, size });
}

bool set_call_number(pid_t tid, long number)
{
	return register_set_write(tid, NT_ARM_SYSTEM_CALL, &(int){ (int)number }, sizeof(int));
}

uint32_t peek_instruction(pid_t tid, uint64_t address)
{
	uint64_t pair = ptrace(PTRACE_PEEKTEXT, tid, address & -sizeof(pair), 0);

	return pair == UINT64_MAX ? 0 : (uint32_t)(pair >> address % sizeof(pair) * 8);
}

/* The frame that it has used still lies below the stack, unless the handler had one of its own. */
static bool is_back_from_handler(pid_t tid, const struct user_regs_struct *is)
{
	size_t size = getauxval(AT_MINSIGSTKSZ) + FRAME_SLACK_BYTES + SMALLEST_PAGE_BYTES;
	char path[64], *below = malloc(size);
	bool is_back;
	int memory;

	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	while (below && size && pread(memory, below, size, (off_t)(is->sp - size)) != (ssize_t)size)
		size -= size % SMALLEST_PAGE_BYTES ?: SMALLEST_PAGE_BYTES;
	is_back = !below || memmem(below, size, is, offsetof(struct user_regs_struct, pstate));
	free(below);
	close(memory);
	return is_back;
}

/* Returns -1 unless it has exactly one. */
static long only_epoll_descriptor(pid_t tid)
{
	static const char wanted[] = "anon_inode:[eventpoll]";
	char path[64], kind[sizeof(wanted)];
	const struct dirent *entry;
	long found = -1, count = 0;
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/fd", tid);
	folder = opendir(path);
	while (folder && count < 2 && (entry = readdir(folder))) {
		if (readlinkat(dirfd(folder), entry->d_name, kind, sizeof(kind)) !=
			    sizeof(kind) - 1 ||
		    memcmp(kind, wanted, sizeof(kind) - 1) != 0)
			continue;
		found = strtol(entry->d_name, NULL, 10);
		count++;
	}
	if (folder)
		closedir(folder);
	return count == 1 ? found : -1;
}

/* Nobody may have seen it wait, but most programs leave no doubt about what for. */
static void infer_failed_wait(pid_t tid, struct arch_thread *thread)
{
	const struct user_regs_struct *is = &thread->registers;
	long fd;

	if (thread->stage != CALL_NONE || arch_thread_result(thread) != -EINTR ||
	    (thread->number != SYS_epoll_pwait && thread->number != SYS_epoll_pwait2) ||
	    peek_instruction(tid, is->pc - INSTRUCTION_BYTES) != OP_SVC ||
	    (fd = only_epoll_descriptor(tid)) < 0 || is_back_from_handler(tid, is))
		return;
	thread->first_argument = fd;
	thread->stage = CALL_BEHIND;
}

bool arch_thread_read(pid_t tid, struct arch_thread *thread)
{
	const struct user_regs_struct *is = &thread->registers;

	*thread = (struct arch_thread){ .stage = CALL_NONE };
	if (!register_set_read(tid, NT_PRSTATUS, &thread->registers, sizeof(*is)) ||
	    !register_set_read(tid, NT_ARM_TLS, &thread->pointer, sizeof(thread->pointer)))
		return false;
	thread->number = thread->first_number = (int)is->regs[CALL_NUMBER_REGISTER];
	if (peek_instruction(tid, is->pc) == OP_SVC)
		thread->stage = CALL_AHEAD;
	infer_failed_wait(tid, thread);
	return true;
}

void arch_thread_recall(struct arch_thread *thread, const long call[7])
{
	if (thread->stage != CALL_NONE || thread->number != *call ||
	    memcmp(thread->registers.regs + 1, call + 2, 5 * sizeof(*call)) != 0)
		return;
	thread->first_argument = call[1];
	thread->stage = CALL_BEHIND;
}

bool arch_thread_write(pid_t tid, const struct arch_thread *thread)
{
	return register_set_write(tid, NT_PRSTATUS, &thread->registers, sizeof(thread->registers));
}

bool arch_thread_prepare_replay(struct arch_thread *thread)
{
	if (thread->stage == CALL_BEHIND && arch_thread_result(thread) == -EINTR &&
	    thread->number != SYS_close) {
		thread->registers.regs[0] = thread->first_argument;
		thread->registers.pc -= INSTRUCTION_BYTES;
		thread->stage = CALL_AHEAD;
	}
	for (size_t at = 0; at < sizeof(unfit_for_replay) / sizeof(*unfit_for_replay); at++)
		if (thread->number == unfit_for_replay[at])
			return false;
	return thread->stage == CALL_AHEAD;
}

bool arch_thread_read_replayed(pid_t tid, struct arch_thread *thread)
{
	struct user_regs_struct *is = &thread->registers;
	const uint64_t hidden = is->regs[HIDDEN_REGISTER];

	if (thread->stage == CALL_AHEAD)
		thread->first_argument = is->regs[0];
	if (!register_set_read(tid, NT_PRSTATUS, is, sizeof(*is)))
		return false;
	is->regs[HIDDEN_REGISTER] = hidden;
	thread->number = (int)is->regs[CALL_NUMBER_REGISTER];
	thread->stage = CALL_LEAVING;
	return true;
}

uint64_t arch_thread_pc(const struct arch_thread *thread)
{
	return thread->registers.pc;
}

void arch_thread_set_pc(struct arch_thread *thread, uint64_t pc)
{
	thread->registers.pc = pc;
}

uint64_t arch_thread_sp(const struct arch_thread *thread)
{
	return thread->registers.sp;
}

/* It points at the address of glibc's table of variables, whose first block lies just above. */
uint64_t arch_thread_storage(const struct arch_thread *thread, int memory)
{
	uint64_t table, block;

	if (pread(memory, &table, sizeof(table), (off_t)thread->pointer) != sizeof(table) ||
	    pread(memory, &block, sizeof(block), (off_t)(table + DTV_ENTRY_BYTES)) != sizeof(block))
		return 0;
	return block - thread->pointer < ARCH_TCB_SLACK_BYTES ? thread->pointer : 0;
}

long arch_thread_syscall(const struct arch_thread *thread, long call[7])
{
	memcpy(call + 1, thread->registers.regs, 6 * sizeof(*call));
	call[1] = (long)thread->first_argument;
	return call[0] = thread->stage >= CALL_BEHIND && thread->number >= 0 ? thread->number :
									       ARCH_NO_SYSCALL;
}

long arch_thread_result(const struct arch_thread *thread)
{
	return (long)thread->registers.regs[0];
}

bool arch_thread_will_restart(const struct arch_thread *thread)
{
	return thread->stage == CALL_LEAVING && asks_for_restart(arch_thread_result(thread));
}

void arch_thread_undo_interruption(struct arch_thread *thread)
{
	if (thread->stage == CALL_LEAVING)
		thread->registers.regs[0] = -ERESTARTNOHAND;
}

/* The number comes last: until then it is still rt_sigreturn, which takes no argument. */
bool arch_thread_replace_syscall(pid_t tid, const long call[7], uint64_t pc)
{
	struct user_regs_struct is;

	if (!register_set_read(tid, NT_PRSTATUS, &is, sizeof(is)))
		return false;
	memcpy(is.regs, call + 1, 6 * sizeof(*call));
	is.pc = pc;
	return register_set_write(tid, NT_PRSTATUS, &is, sizeof(is)) && set_call_number(tid, *call);
}

void arch_remote_shift_distance(uint8_t *field, int32_t bytes)
{
	arch_shift_distance(field, bytes);
}

bool arch_ends_with_syscall(uint32_t code)
{
	return code == OP_SVC;
}
