// Library calls through the GOT and clang's retpoline.
// arch: x86_64
// compilers: clang
// flags: -fno-builtin -fno-plt -mretpoline
// modes: plain stripped
// library: linked
// record: -U .@liblibrary_calls
// calls: lib_parse=2 strlen=1 printf=1
#include "library_calls.c"
