// Capturing values keeps even the registers that the ABI lets a callee change.
// flags: -fipa-ra -fno-tree-vectorize
// compilers: gcc
// calls: leaf=100000 integers=1 reals=1
// modes: plain
// record: -A .@arg1/s,arg2/S,arg7,fparg1 -R .@retval/s
#include "ipa_registers.c"
