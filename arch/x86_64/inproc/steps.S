/* The steps of the slow path that C cannot take. arch_inproc.h has their contracts. */
#include <sys/syscall.h>

#include "arch/x86_64/inproc/macros.h"

#define BLOCK_NEXT 4

	.text

/* %rdi = lane, %rsi = block, %rdx = bytes, %rcx = their size, %r8 = rseq */
FUNCTION arch_lane_append
.Lappend_retry:
	lea	.Lappend_sequence(%rip), %rax
	mov	%rax, (%r8)
.Lappend_start:
	cmp	%rsi, LANE_BLOCK(%rdi)
	jne	.Lfail
	mov	(%rsi), %eax
	lea	(%rax,%rcx), %r9
	cmp	$BLOCK_BYTES, %r9
	ja	.Lfail
	add	%rsi, %rax
	mov	%rcx, %r10
1:	mov	-8(%rdx,%r10), %r11
	mov	%r11, -8(%rax,%r10)
	sub	$8, %r10
	jnz	1b
	mov	%r9d, (%rsi)
.Lappend_end:
	mov	$1, %eax
	ret
.Lfail:
	xor	%eax, %eax
	ret
	ABORT	.Lappend_abort, .Lappend_retry
	SEQUENCE .Lappend_sequence, .Lappend_start, .Lappend_end, .Lappend_abort
END arch_lane_append

/* %rdi = lane, %rsi = block, %rdx = next, %ecx = its index, %r8 = rseq */
FUNCTION arch_lane_move
.Lmove_retry:
	lea	.Lmove_sequence(%rip), %rax
	mov	%rax, (%r8)
.Lmove_start:
	cmp	%rsi, LANE_BLOCK(%rdi)
	jne	.Lfail
	mov	%ecx, BLOCK_NEXT(%rsi)
	mov	%rdx, LANE_BLOCK(%rdi)
.Lmove_end:
	mov	$1, %eax
	ret
	ABORT	.Lmove_abort, .Lmove_retry
	SEQUENCE .Lmove_sequence, .Lmove_start, .Lmove_end, .Lmove_abort
END arch_lane_move

FUNCTION arch_syscall
	mov	%rdi, %rax
	mov	(%rsi), %rdi
	mov	16(%rsi), %rdx
	mov	24(%rsi), %r10
	mov	32(%rsi), %r8
	mov	40(%rsi), %r9
	mov	8(%rsi), %rsi
	syscall
	.globl	arch_syscall_return
	.hidden	arch_syscall_return
arch_syscall_return:
	ret
END arch_syscall

/* Unwinders know a signal frame by these very bytes, where the byte before has no unwind entry. */
	nop
	.globl	arch_signal_return
	.hidden	arch_signal_return
arch_signal_return:
	movq	$SYS_rt_sigreturn, %rax
	syscall

	.section .note.GNU-stack, "", @progbits
