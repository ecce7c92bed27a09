// The layout that gold makes, with headers, code and constants in one segment.
// flags: -fno-builtin -fuse-ld=gold
// library: linked
// calls: lib_parse=2 lib_twice=2 strlen=1 printf=1
#include "library_calls.c"
