// The unwinder is linked in and has lost its names. Its backtrace must hold the same frames.
// flags: -rdynamic -static-libgcc
// modes: plain stripped
// calls: outer=2 middle=2 by_backtrace=1 by_unwinder=1
#include "backtrace.c"
