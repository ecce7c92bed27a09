// With no room for a patch, a function is either counted exactly or listed as skipped.
// flags: -fno-align-functions
// modes: plain
// calls: main=1
// calls-unless-skipped: nothing=10 zero=20 same=30 forward=10 next=40
#include "tiny_functions.c"
