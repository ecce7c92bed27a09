// The layout that lld makes, where code and data share pages of the file.
// flags: -fno-builtin -fuse-ld=lld
// library: linked
// calls: lib_parse=2 lib_twice=2 strlen=1 printf=1
#include "library_calls.c"
