// The same walk, with the pointer in a variable on the stack.
// flags: -O0 -rdynamic
// modes: plain
// calls: walk=1 descend=8
#include "backtrace_frame_pointers.c"
