// Handlers interrupt the hooks of a thread with no restartable sequences.
// environment: GLIBC_TUNABLES=glibc.pthread.rseq=0
// modes: pg cyg plain -uprobe
// calls: on_timer=20 churn=20 mix=200000
#define CALLS 10000 // each event costs two system calls
#include "signal_busy_handler.c"
