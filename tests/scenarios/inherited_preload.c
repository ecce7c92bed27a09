// The user's own LD_PRELOAD is still there, and is all that is there.
// environment: LD_PRELOAD=libm.so.6
// modes: pg plain
// calls: show_state=2
#include "inherited_state.c"
