/* A runtime that is known by this name walks its own stack, so its module gets no return stubs. */
void luaJIT_setmode(void);

void luaJIT_setmode(void)
{
}
