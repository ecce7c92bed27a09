/*
 * Memory is read directly only where it is known to be mapped: the live part of the thread's stack,
 * the modules that the program started with, and the heap below the break. The kernel is asked
 * about all the rest.
 */
#include "inproc/peek.h"

#include <link.h>
#include <sys/param.h>
#include <sys/single_threaded.h>
#include <sys/uio.h>

#include "inproc/bytes.h"
#include "inproc/process.h"
#include "inproc/system.h"
#include "inproc/thread.h"

#define SPAN_LIMIT 32

struct span {
	uintptr_t start;
	uintptr_t end;
};

extern void *__curbrk;

static struct span spans[SPAN_LIMIT];
static size_t span_count;
static struct span heap; /* its end is where the program first tampered with it */
static __thread struct span own_stack;

static bool holds(const struct span *span, uintptr_t address)
{
	return address >= span->start && address < __atomic_load_n(&span->end, __ATOMIC_RELAXED);
}

static void add_segments(const Elf64_Phdr *headers, size_t count, uintptr_t bias)
{
	for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
		uintptr_t start = (bias + header->p_vaddr) & -ARCH_PAGE_BYTES;
		uintptr_t end = roundup(bias + header->p_vaddr + header->p_memsz, ARCH_PAGE_BYTES);

		if (header->p_type != PT_LOAD || !(header->p_flags & PF_R))
			continue;
		if (span_count && holds(&spans[span_count - 1], start - 1))
			spans[span_count - 1].end = end;
		else if (span_count < SPAN_LIMIT)
			spans[span_count++] = (struct span){ start, end };
	}
}

/* Its ELF header lies at its bias, unless it was linked for some other address. */
static void add_library(const struct link_map *map)
{
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)map->l_addr;
	const Elf64_Phdr *headers;

	if (!sys_can_read(file) || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 ||
	    file->e_phoff + file->e_phnum * sizeof(*headers) > ARCH_PAGE_BYTES)
		return;
	headers = (const Elf64_Phdr *)(map->l_addr + file->e_phoff);
	for (size_t at = 0; at < file->e_phnum; at++)
		if (headers[at].p_type == PT_DYNAMIC &&
		    map->l_addr + headers[at].p_vaddr == (uintptr_t)map->l_ld)
			add_segments(headers, file->e_phnum, map->l_addr);
}

void peek_start(const Elf64_Phdr *headers, size_t count)
{
	const struct link_map *map = _r_debug.r_map;
	long first_break = sys(SYS_brk, 0);

	add_segments(headers, count, map->l_addr);
	while ((map = map->l_next))
		add_library(map);
	if (first_break > 0)
		heap = (struct span){ first_break, UINTPTR_MAX };
}

static void cut(struct span *span, uintptr_t start, uintptr_t end)
{
	uintptr_t old = __atomic_load_n(&span->end, __ATOMIC_RELAXED);

	while (start < old && end > span->start &&
	       !__atomic_compare_exchange_n(&span->end, &old, start, true, __ATOMIC_SEQ_CST,
					    __ATOMIC_RELAXED))
		continue;
}

/* Not in a thread whose storage may not be glibc's. */
static const struct span *stack_span(void)
{
	struct span *stack = &own_stack;

	if (!stack->start) {
		uint64_t low, high;

		thread_stack(&low, &high);
		stack->end = high;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		stack->start = MAX(low, 1);
	}
	return stack;
}

void peek_distrust(uintptr_t start, size_t bytes)
{
	uintptr_t end = start + MIN(bytes, UINTPTR_MAX - start);

	for (size_t at = 0; at < span_count; at++)
		cut(&spans[at], start, end);
	if (start < (uintptr_t)__curbrk)
		cut(&heap, start, end);
	if (hook_page.rseq)
		cut((struct span *)stack_span(), start, end);
}

static bool is_known_readable(uintptr_t address, uintptr_t sp)
{
	if (address / ARCH_PAGE_BYTES == sp / ARCH_PAGE_BYTES)
		return true;
	if (address > sp && hook_page.rseq && holds(stack_span(), sp) && holds(&own_stack, address))
		return true;
	for (size_t at = 0; at < span_count; at++)
		if (holds(&spans[at], address))
			return true;
	/* Another thread could lower the break at any moment. */
	return __libc_single_threaded && holds(&heap, address) && address < (uintptr_t)__curbrk;
}

static size_t copy(char *out, const char *from, size_t bytes, bool to_nul)
{
	typedef uint64_t word __attribute__((may_alias, aligned(1)));
	const uint64_t ones = UINT64_MAX / UINT8_MAX;
	size_t done = 0;

	for (; done + sizeof(word) <= bytes; done += sizeof(word)) {
		uint64_t eight = *(const volatile word *)(from + done);
		uint64_t nuls = (eight - ones) & ~eight & ones << 7;

		*(word *)(out + done) = eight;
		if (to_nul && nuls)
			return done + __builtin_ctzll(nuls) / 8 + 1;
	}
	while (done < bytes) {
		char byte = ((const volatile char *)from)[done];

		out[done++] = byte;
		if (to_nul && !byte)
			break;
	}
	return done;
}

/* With no other thread to take the page away, asking first is as safe, and faster. */
static size_t peek_by_kernel(char *out, uintptr_t address, size_t bytes, bool to_nul)
{
	struct iovec ours = { out, bytes }, theirs = { (void *)address, bytes };
	long answer = __libc_single_threaded ? sys_ask_readable((const void *)address) : -EPERM;

	if (answer != -EPERM)
		return answer ? 0 : copy(out, (const char *)address, bytes, to_nul);
	answer = sys(SYS_process_vm_readv, sys(SYS_gettid), (long)&ours, 1, (long)&theirs, 1);
	return answer > 0 ? copy(out, out, answer, to_nul) : 0;
}

size_t peek(char *out, uintptr_t address, size_t bytes, bool to_nul, uintptr_t sp)
{
	size_t done = 0;

	/* A small number in place of a pointer is common, and not worth a system call. */
	while (done < bytes && address >= ARCH_PAGE_BYTES) {
		size_t part = MIN(bytes - done, ARCH_PAGE_BYTES - address % ARCH_PAGE_BYTES);
		size_t got = is_known_readable(address, sp) ?
				     copy(out + done, (const char *)address, part, to_nul) :
				     peek_by_kernel(out + done, address, part, to_nul);

		done += got;
		address += got;
		if (got < part || (to_nul && !out[done - 1]))
			break;
	}
	return done;
}
