// The layout of segments and of the PLT that mold makes.
// flags: -fno-builtin -fuse-ld=mold
// library: linked
// calls: lib_parse=2 lib_twice=2 strlen=1 printf=1
#include "library_calls.c"
