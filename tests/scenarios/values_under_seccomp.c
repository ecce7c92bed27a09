// Strings are not read where the system call that does it would kill.
// calls: churn=1 mix=3000001
// modes: plain -uprobe
// record: -A .@arg1/s,arg2/S,arg7,fparg1 -R .@retval/s
#include "seccomp_filter.c"
