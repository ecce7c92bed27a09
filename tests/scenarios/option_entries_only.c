// -e records entries alone, and so counts every call too.
// record: -e
// calls: attempt=200 descend=1100 mix=200
#include "longjmp_nested.c"
