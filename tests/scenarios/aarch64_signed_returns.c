// The kernel puts no probe on a retaa, so the ways to it are probed. Tail calls nest all the same.
// arch: aarch64
// modes: uprobe+bti
// compilers: gcc
// flags: -march=armv8.3-a
// record: -R ^(kept|late|jumped_to)$@retval/i32
// calls: kept=1 late=1 jumped_to=2 hands_over=1 swaps=1
// tree:
// main() {
//   kept() {
//     hands_over() {
//       mix();
//     } /* hands_over */
//   } = 7; /* kept */
//   late() {
//     mix();
//   } = ?; /* late */
//   jumped_to() = 0;
//   jumped_to() {
//     mix();
//   } = 3; /* jumped_to */
//   swaps();
// } /* main */
#include "assembly.h"

#define PUSH "stp x29, x30, [sp, #-16]!; .cfi_def_cfa_offset 16;"
#define POP "ldp x29, x30, [sp], #16; .cfi_def_cfa_offset 0;"

/* The svc that never runs rules out a uretprobe. */
#define SIGNED(name, body) \
	int name(int);     \
	FUNCTION(name, "paciasp;" body "; retaa; svc #0; brk #1")

FUNCTION(hands_over, "b mix");
SIGNED(kept, PUSH "bl hands_over; mov w0, #7;" POP);
SIGNED(late, PUSH "bl mix;" POP "mov w0, #8");
SIGNED(jumped_to, "cbz w0, 1f;" PUSH "bl mix; mov w0, #3;" POP "1:");

/* A probe on its branch would keep the store from ever succeeding. */
SIGNED(swaps, "adrp x1, word; add x1, x1, :lo12:word;"
	      "2: ldxr w2, [x1]; cbnz w2, 1f; stxr w3, w0, [x1]; cbnz w3, 2b; mov w0, #1; 1:");
int word;

int main(void)
{
	int sum = kept(0);

	sum += late(0);
	sum += jumped_to(0);
	sum += jumped_to(1);
	sum += swaps(5);
	SAY("%d\n", sum);
	return 0;
}
