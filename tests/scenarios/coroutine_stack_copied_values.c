// The same, where each exit brings values.
// calls: body=2 give_way=20 mix=20 resume=22
// modes: pg
// flags: -g
// record: -a -R .@retval
// says: nested and timed wrongly
#include "coroutine_stack_copied.c"
