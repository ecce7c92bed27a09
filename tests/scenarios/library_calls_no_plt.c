// Library calls straight through the GOT.
// flags: -fno-builtin -fno-plt
// library: linked
// calls: lib_parse=2 lib_twice=2 strlen=1 printf=1
#include "library_calls.c"
