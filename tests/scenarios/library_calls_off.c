// With --no-libcall, only the functions that are traced themselves show.
// flags: -fno-builtin
// library: linked
// record: --no-libcall
// calls: lib_parse=2 lib_twice=2 strlen=0 strtol=0 printf=0
#include "library_calls.c"
