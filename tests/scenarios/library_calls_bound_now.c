// Library calls through a PLT that is bound at start and read-only.
// flags: -fno-builtin -Wl,-z,now,-z,relro
// library: linked
// calls: lib_parse=2 lib_twice=2 strlen=1 printf=1
#include "library_calls.c"
