// Timer signals interrupt the capture of values.
// calls: mix=300000 on_timer=500 tick=500
// calls-within: on_timer tick=500 mix=0
// modes: plain
// record: -A .@arg1,arg7 -R .@retval
#include "signal_timer.c"
