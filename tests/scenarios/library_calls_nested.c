// With -l, the calls that a library makes into other libraries show too.
// flags: -fno-builtin
// library: linked
// record: -l
// calls: lib_parse=2 lib_twice=2 strlen>=1 strtol=2
#include "library_calls.c"
