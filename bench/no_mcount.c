/*
 * Preloaded for untraced runs. A -pg program would otherwise pay for glibc's profiling, which it
 * does not under a tracer, and every tracer would seem to add less than it does.
 */

void mcount(void)
{
}

void __fentry__(void) __attribute__((alias("mcount")));
void __monstartup(void) __attribute__((alias("mcount")));
void _mcleanup(void) __attribute__((alias("mcount")));
