/* What the library puts in place of other libraries' functions, beside the compilers' two hooks. */

#define EXPORT __attribute__((visibility("default")))

/*
 * The plan traces -pg functions at their true entry and removes these calls. gprof's timer and
 * its gmon.out go too: the profile would be empty, and the timer kills whatever is executed next.
 */
static void do_nothing(void)
{
}

EXPORT void mcount(void) __attribute__((alias("do_nothing")));
EXPORT void _mcount(void) __attribute__((alias("do_nothing")));
EXPORT void __fentry__(void) __attribute__((alias("do_nothing")));
EXPORT void __monstartup(void) __attribute__((alias("do_nothing")));
EXPORT void _mcleanup(void) __attribute__((alias("do_nothing")));
