// -U leaves a function out, however it was built.
// modes: every -stripped
// record: -U ^churn$
// calls: main=1 show=1 churn=0 mix=3
#include "nesting_plain.c"
