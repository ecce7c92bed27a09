/*
 * The hooks. A trampoline jumps to one like this, with the stack as at the function's entry:
 *
 *	stp	x16, x30, [sp, #-16]!	so the return address lies in its slot
 *	adrp	x16, hook
 *	ldr	x16, [x16, :lo12:hook]
 *	adr	x30, 1f
 *	br	x16
 *	.word	argument, more		the rows of a hook that captures, or else LIFT
 *  1:	ldr	x16, [sp], #16		x30 is now what the function is to return to
 *
 * Every register survives, and so do the flags, which no instruction here sets. Nothing lies below
 * the stack pointer. The slow paths are C that uses no vector register.
 */
#include "arch/aarch64/inproc/hook.h"

#define FRAME		64
#define SLOT		(FRAME - 8)
#define ARGUMENT	-8			/* from where the trampoline goes on */
#define LIFT		-4			/* what to add to the slot's address */

/* From here on, x16 is where the trampoline goes on. */
.macro HOOK name
	FUNCTION \name
	SAVE	FRAME, HOOK_PUSH_BYTES
	mov	x16, x30
.endm

/* With no new stub. */
.macro LEAVE_TO_BODY
	ldr	x30, [sp, #SLOT]
	RESTORE	FRAME, HOOK_PUSH_BYTES, br x16
.endm

/* In: w4 = code, x5 = address. */
.macro EMIT_SLOWLY
	mov	w0, w4
	mov	x1, x5
	mov	x2, #0
	CALL_C	lane_emit
.endm

/* Makes \result 0 if \address is in the arena. */
.macro OUTSIDE_ARENA result, address
	ADDRESS	\result, stub_arena
	sub	\result, \address, \result
	and	\result, \result, #-(STUB_COUNT << STUB_SHIFT)
.endm

/* w4 = the argument, as an event of \kind. */
.macro ARGUMENT_AS kind
	ldr	w4, [x16, #ARGUMENT]
	mov	w0, #CODE(\kind)
	orr	w4, w4, w0
.endm

	.text

HOOK hook_entry
	ldr	x5, [sp, #SLOT]
	lsr	x0, x5, #STUB_BUCKET_SHIFT
	and	x0, x0, #STUB_BUCKETS - 1
	ADDRESS	x1, stub_buckets
	ldr	w0, [x1, x0, lsl #2]
	ADDRESS	x1, stub_returns
	ldr	x2, [x1, x0, lsl #3]		/* its address depends on w0, so it is no older */
	eor	x2, x2, x5
	cbnz	x2, .Lsearch
.Lfound:					/* x0 = the stub's number */
	ADDRESS	x30, stub_arena
	add	x30, x30, x0, lsl #STUB_SHIFT
	ldr	w4, [x16, #ARGUMENT]
	add	x5, sp, #SLOT
	RESERVE	entry, #RAW_BYTES
	COMMIT	entry
	RESTORE	FRAME, HOOK_PUSH_BYTES, br x30

	DETOUR	entry
	str	x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	EMIT_SLOWLY
	ldr	x30, [sp], #16
	.cfi_adjust_cfa_offset -16
	b	.Lentry_end

.Lsearch:					/* x5 = return address, x0 = a wrong stub */
	OUTSIDE_ARENA x2, x5
	cbz	x2, .Ltail_call
	ADDRESS	x3, stub_chains
1:	ldr	w0, [x3, x0, lsl #2]
	ldr	x2, [x1, x0, lsl #3]
	eor	x2, x2, x5
	cbz	x2, .Lfound
	cbnz	w0, 1b
	mov	x0, x5
	CALL_C	stub_create
	mov	w0, w0
	cbnz	w0, .Lfound
	ARGUMENT_AS RAW_BARE_ENTRY
	b	.Lwithout_stub

.Ltail_call:					/* one exit will close the whole chain */
	ARGUMENT_AS RAW_TAIL_ENTRY
.Lwithout_stub:					/* w4 = code */
	ldr	w5, [x16, #LIFT]
	add	x5, sp, x5
	add	x5, x5, #SLOT
	RESERVE	bare, #RAW_BYTES
	COMMIT	bare
	LEAVE_TO_BODY
	DETOUR	bare
	EMIT_SLOWLY
	b	.Lbare_end
END hook_entry

HOOK hook_entry_bare
	ldr	x5, [sp, #SLOT]
	OUTSIDE_ARENA x2, x5
	cbz	x2, 1f
	ARGUMENT_AS RAW_BARE_ENTRY
	b	.Lwithout_stub
1:	add	x0, sp, #SLOT
	CALL_C	stub_unwrap
	ARGUMENT_AS RAW_BARE_TAIL_ENTRY
	b	.Lwithout_stub
END hook_entry_bare

HOOK hook_exit_bare
	mov	w4, #CODE(RAW_EXIT)
	b	.Lwithout_stub
END hook_exit_bare

HOOK hook_unwrap
	ldr	x5, [sp, #SLOT]
	OUTSIDE_ARENA x2, x5
	cbnz	x2, 1f
	add	x0, sp, #SLOT
	CALL_C	stub_unwrap
1:	LEAVE_TO_BODY
END hook_unwrap

HOOK hook_unwrap_callers
	mov	x0, x29
	ldr	w1, [x16, #ARGUMENT]
	add	x2, sp, #SLOT
	CALL_C	stub_unwrap_callers
	LEAVE_TO_BODY
END hook_unwrap_callers

/* x0 = this thread's gate. Goes to \idle if it is not working. Uses x1. */
.macro FIND_GATE idle
	adrp	x0, gate_is_working
	ldrb	w0, [x0, :lo12:gate_is_working]
	cbz	w0, \idle
	mrs	x0, tpidr_el0
	THREAD_OFFSET x1, this_gate
	add	x0, x0, x1
.endm

HOOK hook_gate
	FIND_GATE 2f
	add	x1, sp, #SLOT
	ldr	w4, [x16, #ARGUMENT]
	ldp	x2, x3, [x0, #GATE_SHUT_LOW]	/* and GATE_SHUT_SIZE */
	sub	x2, x1, x2
	tbnz	x2, #63, 1f
	sub	x2, x2, x3
	tbz	x2, #63, 1f
	ldr	w2, [x0, #GATE_LAST_SKIPPED]
	sub	w2, w2, w4
	tbnz	w2, #31, 1f
	adrp	x2, gate_levels
	ldr	x2, [x2, :lo12:gate_levels]
	ldr	w2, [x2]
	cbz	w2, 1f
	add	x16, x16, #HOOK_CALL_BYTES
	LEAVE_TO_BODY
1:	ldr	x5, [sp, #SLOT]
	OUTSIDE_ARENA x2, x5
	clz	x2, x2
	lsr	x2, x2, #6			/* 1 if it was 0 */
	mov	w0, w4
	CALL_C	gate_enter
2:	LEAVE_TO_BODY
END hook_gate

/* The saved registers begin a struct arch_call. No caller counts on x16, which veneers change. */
#define CALL_FRAME	(64 + HOOK_PUSH_BYTES)
#define CALL_SP		48
#define CALL_RESUME	56

FUNCTION hook_intercept
	SAVE	CALL_FRAME, HOOK_PUSH_BYTES
	ldr	w0, [x30, #ARGUMENT]
	add	x1, sp, #CALL_FRAME - 8
	add	x30, x30, #4
	stp	x1, x30, [sp, #CALL_SP]
	mov	x1, sp
	CALL_C	intercept
	ldr	x16, [sp, #CALL_RESUME]
	ldr	x30, [sp, #CALL_FRAME - 8]
	RESTORE	CALL_FRAME, 0, br x16
END hook_intercept

/* A stub jumps here when the body has returned, with its own address in x30. */
FUNCTION hook_exit
	SAVE	FRAME
	FILL_SLOT FRAME
	FIND_GATE 1f
	ldr	x1, [x0, #GATE_TOP_SLOT]
	add	x0, sp, #SLOT
	lsr	x2, x0, #1
	sub	x2, x2, x1, lsr #1
	tbnz	x2, #63, 1f
	CALL_C	gate_leave
1:	mov	w4, #CODE(RAW_EXIT) | EXIT_FROM_STUB
	add	x5, sp, #SLOT
	RESERVE	exit, #RAW_BYTES
	COMMIT	exit
	ldr	x30, [sp, #SLOT]
	RESTORE	FRAME, 0, ret			/* pairs with the program's call: predicted */

	DETOUR	exit
	EMIT_SLOWLY
	b	.Lexit_end
END hook_exit

FUNCTION arch_traced_nothing
	stp	x16, x30, [sp, #-HOOK_PUSH_BYTES]!
	.cfi_def_cfa_offset HOOK_PUSH_BYTES
	.cfi_offset x30, -8
	ADDRESS	x16, hook_entry
	adr	x30, 1f
	br	x16
	.word	0, 0
	.cfi_restore x30
1:	ldr	x16, [sp], #HOOK_PUSH_BYTES
	.cfi_def_cfa_offset 0
	ret
END arch_traced_nothing

/* -finstrument-functions calls these two as ordinary functions: x0 = function, x1 = caller. */
FUNCTION scope_enter
	mov	x6, x0
	adrp	x7, current_layout
	ldr	w7, [x7, :lo12:current_layout]
	orr	x7, x7, x1, lsl #32
	mov	w4, #CODE(RAW_SCOPE_ENTRY)
	sub	x5, sp, #8
	RESERVE	scope_entry, #(2 * RAW_BYTES)
	stp	x6, x7, [x3, #RAW_BYTES]
	COMMIT	scope_entry
	ret

	DETOUR	scope_entry
	stp	x6, x7, [sp, #-32]!
	.cfi_def_cfa_offset 32
	str	x30, [sp, #24]
	.cfi_offset x30, -8
	mov	w0, w4
	mov	x1, x5
	mov	x2, sp
	bl	lane_emit
	ldr	x30, [sp, #24]
	.cfi_restore x30
	add	sp, sp, #32
	.cfi_def_cfa_offset 0
	ret
END scope_enter

FUNCTION scope_exit
	mov	w4, #CODE(RAW_SCOPE_EXIT)
	bfxil	w4, w0, #0, #RAW_KIND_SHIFT
	sub	x5, sp, #8
	RESERVE	scope_exit, #RAW_BYTES
	COMMIT	scope_exit
	ret

	DETOUR	scope_exit
	mov	w0, w4
	mov	x1, x5
	mov	x2, #0
	b	lane_emit
END scope_exit

	.globl	__cyg_profile_func_enter, __cyg_profile_func_exit
	.type	__cyg_profile_func_enter, %function
	.type	__cyg_profile_func_exit, %function
	.set	__cyg_profile_func_enter, scope_enter
	.set	__cyg_profile_func_exit, scope_exit

/* Calls x3(x0, x1, x2), keeping what SAVE has not saved. */
FUNCTION call_c
	stp	x6, x7, [sp, #-128]!
	.cfi_def_cfa_offset 128
	stp	x8, x9, [sp, #16]
	stp	x10, x11, [sp, #32]
	stp	x12, x13, [sp, #48]
	stp	x14, x15, [sp, #64]
	stp	x16, x17, [sp, #80]
	mrs	x4, nzcv
	stp	x18, x4, [sp, #96]
	str	x30, [sp, #120]
	.cfi_offset x30, -8
	blr	x3
	ldr	x30, [sp, #120]
	.cfi_restore x30
	ldp	x18, x4, [sp, #96]
	msr	nzcv, x4
	ldp	x16, x17, [sp, #80]
	ldp	x14, x15, [sp, #64]
	ldp	x12, x13, [sp, #48]
	ldp	x10, x11, [sp, #32]
	ldp	x8, x9, [sp, #16]
	ldp	x6, x7, [sp], #128
	.cfi_def_cfa_offset 0
	ret
END call_c

	.section .note.GNU-stack, "", %progbits
