// -P patches only what it names.
// modes: plain
// record: -P churn
// calls: main=0 show=0 churn=2 mix=0
#include "nesting_plain.c"
