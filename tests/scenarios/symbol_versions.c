// Each call reaches the version of a symbol that it was linked to, not the newest.
// library: linked
// library-flags: -Wl,--version-script=$HERE/versions.map
// calls: ask_both=10 lib_note=20
#include "scenario.h"

#ifdef LIBRARY
TRACED_LOCAL int lib_note(int version)
{
	return version * 1000003;
}

__asm__(".symver answer_old, answer@OLD");
int answer_old(void)
{
	return lib_note(1) + 1;
}

__asm__(".symver answer_new, answer@@NEW");
int answer_new(void)
{
	return lib_note(2) + 1;
}
#else
__asm__(".symver old_answer, answer@OLD");
int old_answer(void);
int answer(void);

TRACED void ask_both(void)
{
	SAY("old %d new %d\n", old_answer(), answer());
}

int main(void)
{
	for (int i = 0; i < 10; i++)
		ask_both();
	return 0;
}
#endif
