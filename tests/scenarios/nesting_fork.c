// A forked child's calls nest among themselves, and leave the parent's nesting alone.
// calls: split=1 in_child=1 in_parent=1 mix=2
// view: --no-libcall -F ^in_
// tree:
// in_child() {
//   mix();
// } /* in_child */
// in_parent() {
//   mix();
// } /* in_parent */
#include "scenario.h"

TRACED void in_child(void)
{
	SAY("child %u\n", mix(1));
}

TRACED void in_parent(void)
{
	SAY("parent %u\n", mix(2));
}

TRACED pid_t split(void)
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	return child;
}

int main(void)
{
	pid_t child = split();

	if (child == 0) {
		in_child();
		return 0;
	}
	await_child(child);
	in_parent();
	return 0;
}
