// Threads for which libc has registered no restartable sequences.
// environment: GLIBC_TUNABLES=glibc.pthread.rseq=0
// modes: pg cyg plain -uprobe
// calls: worker=8 mix=4000000
#include "threads_busy.c"
