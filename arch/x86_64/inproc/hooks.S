/*
 * The hooks. A trampoline calls one like this, with the stack as at the function's entry:
 *
 *	push	$argument
 *	call	*hook(%rip)
 *	jmp	*-40(%rsp)		the hook has put the way on there
 *
 * Every register survives, and so do the flags. Scratch lies in the red zone, which is dead at a
 * call and which signals leave alone. The slow paths are C that uses no vector register.
 */
#include "arch/x86_64/inproc/hook.h"

/* In every hook. */
#define SAVED_RAX	-32
#define SAVED_RCX	-40
#define SAVED_RDX	-48
#define SAVED_RSI	-56
#define SAVED_FLAGS	-64
#define SCRATCH_BYTES	64

#define CODE(kind)	((kind) << RAW_KIND_SHIFT)

/* Frees %rax, %rcx, %rdx, %rsi and the flags. */
.macro SAVE
	mov	%rax, SAVED_RAX(%rsp)
	mov	%rcx, SAVED_RCX(%rsp)
	mov	%rdx, SAVED_RDX(%rsp)
	mov	%rsi, SAVED_RSI(%rsp)
	lahf
	seto	%al
	mov	%eax, SAVED_FLAGS(%rsp)
.endm

.macro RESTORE
	mov	SAVED_FLAGS(%rsp), %eax
	add	$0x7f, %al			/* overflows if OF was set */
	sahf
	mov	SAVED_RSI(%rsp), %rsi
	mov	SAVED_RDX(%rsp), %rdx
	mov	SAVED_RCX(%rsp), %rcx
	mov	SAVED_RAX(%rsp), %rax
.endm

/* Calls \function(%rcx, %rsi, %rdx) between SAVE and RESTORE. The result is in %rax. */
.macro CALL_C function
	lea	\function(%rip), %rax
	lea	-SCRATCH_BYTES(%rsp), %rsp
	.cfi_adjust_cfa_offset SCRATCH_BYTES
	call	call_c
	lea	SCRATCH_BYTES(%rsp), %rsp
	.cfi_adjust_cfa_offset -SCRATCH_BYTES
.endm

/* A hook unwinds as the function itself would at its entry, and so needs no trampoline. */
.macro HOOK name
	FUNCTION \name, (SLOT + 8)
	SAVE
.endm

/* Goes on in the trampoline, with no new stub. */
.macro LEAVE_TO_BODY skip=0
	mov	(%rsp), %rax
	add	$JUMP_BYTES + \skip, %rax
	mov	%rax, BODY_NEXT(%rsp)
	RESTORE
	ret	$8
.endm

/* Appends an entry of \kind and leaves to the body. */
.macro ENTER_WITHOUT_STUB name, kind
	orl	$CODE(\kind), ARGUMENT(%rsp)
.L\name:
	RESERVE	\name, RAW_BYTES
	mov	ARGUMENT(%rsp), %eax
	lea	SLOT(%rsp), %rdx
	COMMIT	\name, RAW_BYTES
	LEAVE_TO_BODY
	DETOUR	\name
	EMIT_ARGUMENT_SLOWLY
	jmp	.L\name\()_end
.endm

.macro EMIT_ARGUMENT_SLOWLY
	mov	ARGUMENT(%rsp), %ecx
	lea	SLOT(%rsp), %rsi
	xor	%edx, %edx
	CALL_C	lane_emit
.endm

/* Sets the carry flag if \address is in the arena. Uses %rax and %rcx. */
.macro IS_STUB address
	mov	\address, %rax
	lea	stub_arena(%rip), %rcx
	sub	%rcx, %rax
	cmp	$STUB_COUNT << STUB_SHIFT, %rax
.endm

/* Aligns the stack for C. A leave undoes it. */
.macro ALIGNED_FRAME
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	and	$-16, %rsp
.endm

	.text

HOOK hook_entry
	mov	SLOT(%rsp), %rdx
	mov	%edx, %eax
	shr	$STUB_BUCKET_SHIFT, %eax
	and	$STUB_BUCKETS - 1, %eax
	lea	stub_buckets(%rip), %rcx
	mov	(%rcx,%rax,4), %esi
	lea	stub_returns(%rip), %rcx
	cmp	%rdx, (%rcx,%rsi,8)
	jne	.Lsearch
.Lfound:					/* %esi = the stub's number */
	shl	$STUB_SHIFT, %esi
	lea	stub_arena(%rip), %rax
	add	%rsi, %rax
	mov	%rax, STUB_NEXT(%rsp)
	mov	(%rsp), %rax
	add	$JUMP_BYTES, %rax
	mov	%rax, BODY(%rsp)
	RESERVE	entry, RAW_BYTES
	mov	ARGUMENT(%rsp), %eax
	lea	SLOT(%rsp), %rdx
	COMMIT	entry, RAW_BYTES
	RESTORE
	ret	$16				/* the stub's own call refills the slot */

	DETOUR	entry
	EMIT_ARGUMENT_SLOWLY
	jmp	.Lentry_end

.Lsearch:					/* %rdx = return address, %esi = a wrong stub */
	IS_STUB	%rdx
	jb	.Ltail_call
	lea	stub_chains(%rip), %rax
	lea	stub_returns(%rip), %rcx
1:	mov	(%rax,%rsi,4), %esi
	cmp	%rdx, (%rcx,%rsi,8)
	je	.Lfound
	test	%esi, %esi
	jnz	1b
	mov	%rdx, %rcx
	CALL_C	stub_create
	mov	%eax, %esi
	test	%eax, %eax
	jnz	.Lfound
	orl	$CODE(RAW_BARE_ENTRY), ARGUMENT(%rsp)
	jmp	.Ltail

.Ltail_call:					/* one exit will close the whole chain */
	ENTER_WITHOUT_STUB tail, RAW_TAIL_ENTRY
END hook_entry

HOOK hook_entry_bare
	IS_STUB	SLOT(%rsp)
	jb	1f
	ENTER_WITHOUT_STUB bare, RAW_BARE_ENTRY
1:	lea	SLOT(%rsp), %rcx
	CALL_C	stub_unwrap
	orl	$CODE(RAW_BARE_TAIL_ENTRY), ARGUMENT(%rsp)
	jmp	.Lbare
END hook_entry_bare

HOOK hook_exit_bare
	movl	$CODE(RAW_EXIT), ARGUMENT(%rsp)
	jmp	.Lbare
END hook_exit_bare

HOOK hook_unwrap
	IS_STUB	SLOT(%rsp)
	jae	1f
	lea	SLOT(%rsp), %rcx
	CALL_C	stub_unwrap
1:	LEAVE_TO_BODY
END hook_unwrap

HOOK hook_unwrap_callers
	mov	%rbp, %rcx
	mov	ARGUMENT(%rsp), %esi
	lea	SLOT(%rsp), %rdx
	CALL_C	stub_unwrap_callers
	LEAVE_TO_BODY
END hook_unwrap_callers

HOOK hook_gate
	cmpb	$0, gate_is_working(%rip)
	je	2f
	lea	SLOT(%rsp), %rsi
	mov	this_gate@gottpoff(%rip), %rax
	mov	%rsi, %rdx
	sub	%fs:GATE_SHUT_LOW(%rax), %rdx
	cmp	%fs:GATE_SHUT_SIZE(%rax), %rdx
	jae	1f
	mov	ARGUMENT(%rsp), %ecx
	cmp	%fs:GATE_LAST_SKIPPED(%rax), %ecx
	ja	1f
	mov	gate_levels(%rip), %rcx
	cmpl	$0, (%rcx)
	je	1f
	LEAVE_TO_BODY HOOK_CALL_BYTES
1:	xor	%edx, %edx
	IS_STUB	SLOT(%rsp)
	setb	%dl
	mov	ARGUMENT(%rsp), %ecx
	CALL_C	gate_enter
2:	LEAVE_TO_BODY
END hook_gate

/* Builds a struct arch_call. Intercepted functions follow the ABI, so flags are dead. */
FUNCTION hook_intercept, (SLOT + 8)
	ALIGNED_FRAME
	push	8(%rbp)
	addq	$JUMP_BYTES, (%rsp)
	push	(%rbp)
	push	%rbp
	addq	$SLOT + 8, (%rsp)
	.irp	register, %r11, %r10, %rax, %r9, %r8, %rcx, %rdx, %rsi, %rdi
	push	\register
	.endr
	mov	ARGUMENT + 8(%rbp), %edi
	mov	%rsp, %rsi
	call	intercept
	.irp	register, %rdi, %rsi, %rdx, %rcx, %r8, %r9, %rax, %r10, %r11
	pop	\register
	.endr
	add	$16, %rsp
	pop	BODY_NEXT + 8(%rbp)
	leave
	.cfi_def_cfa %rsp, SLOT + 8
	.cfi_restore %rbp
	ret	$8
END hook_intercept

/* A stub jumps here when the body has returned, with the true return address pushed. */
FUNCTION hook_exit
	SAVE
	cmpb	$0, gate_is_working(%rip)
	jne	.Lgate
	RESERVE	exit, RAW_BYTES
	mov	$CODE(RAW_EXIT) | EXIT_FROM_STUB, %eax
	mov	%rsp, %rdx
	COMMIT	exit, RAW_BYTES
	RESTORE
	ret					/* pairs with the program's call: predicted */

	DETOUR	exit
	mov	$CODE(RAW_EXIT) | EXIT_FROM_STUB, %ecx
	mov	%rsp, %rsi
	xor	%edx, %edx
	CALL_C	lane_emit
	jmp	.Lexit_end

.Lgate:
	mov	this_gate@gottpoff(%rip), %rax
	cmp	%fs:GATE_TOP_SLOT(%rax), %rsp
	jb	.Lexit_retry
	mov	%rsp, %rcx
	CALL_C	gate_leave
	jmp	.Lexit_retry
END hook_exit

FUNCTION arch_traced_nothing
	push	$0
	.cfi_adjust_cfa_offset 8
	call	hook_entry
	.cfi_adjust_cfa_offset -8
	jmp	*-40(%rsp)
	ret
END arch_traced_nothing

/* -finstrument-functions calls these two as ordinary functions: %rdi = function, %rsi = caller. */
FUNCTION scope_enter
	mov	%esi, %r8d
	RESERVE	scope_entry, (2 * RAW_BYTES)
	mov	current_layout(%rip), %eax
	mov	%rdi, RAW_BYTES(%rsi,%rcx)
	mov	%eax, RAW_BYTES + 8(%rsi,%rcx)
	mov	%r8d, RAW_BYTES + 12(%rsi,%rcx)
	mov	$CODE(RAW_SCOPE_ENTRY), %eax
	mov	%rsp, %rdx
	COMMIT	scope_entry, (2 * RAW_BYTES)
	ret

	DETOUR	scope_entry
	lea	-RAW_BYTES(%rsp), %rdx
	mov	current_layout(%rip), %eax
	mov	%rdi, (%rdx)
	mov	%eax, 8(%rdx)
	mov	%r8d, 12(%rdx)
	mov	$CODE(RAW_SCOPE_ENTRY), %ecx
	mov	%rsp, %rsi
	CALL_C	lane_emit
	ret
END scope_enter

FUNCTION scope_exit
	and	$RAW_VALUE_MASK, %edi
	or	$CODE(RAW_SCOPE_EXIT), %edi
	RESERVE	scope_exit, RAW_BYTES
	mov	%edi, %eax
	mov	%rsp, %rdx
	COMMIT	scope_exit, RAW_BYTES
	ret

	DETOUR	scope_exit
	mov	%edi, %ecx
	mov	%rsp, %rsi
	xor	%edx, %edx
	CALL_C	lane_emit
	ret
END scope_exit

	.globl	__cyg_profile_func_enter, __cyg_profile_func_exit
	.type	__cyg_profile_func_enter, @function
	.type	__cyg_profile_func_exit, @function
	.set	__cyg_profile_func_enter, scope_enter
	.set	__cyg_profile_func_exit, scope_exit

/* Calls %rax(%rcx, %rsi, %rdx), keeping what SAVE has not saved. */
FUNCTION call_c
	ALIGNED_FRAME
	.irp	register, %rdi, %rdi, %r8, %r9, %r10, %r11
	push	\register
	.endr
	mov	%rcx, %rdi
	call	*%rax
	.irp	register, %r11, %r10, %r9, %r8, %rdi
	pop	\register
	.endr
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
END call_c

	.section .note.GNU-stack, "", @progbits
