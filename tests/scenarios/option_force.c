// --force alone patches nothing, and records the library calls.
// modes: plain
// record: --force
// calls: main=0 churn=0 mix=0 printf=1
#include "nesting_plain.c"
