// Hand-made stacks that lie too close to tell apart. The trace says so.
// calls: body=2 give_way=2000 resume=2000 mix=2000
// modes: pg plain -uprobe
// says: nested and timed wrongly
#define STACK_WORDS 512
#include "coroutine_own_switch.c"
