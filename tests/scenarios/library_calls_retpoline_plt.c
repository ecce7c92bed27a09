// Library calls through a PLT that is made of retpolines.
// arch: x86_64
// compilers: clang
// flags: -fno-builtin -fuse-ld=lld -Wl,-z,retpolineplt
// modes: plain stripped
// library: linked
// record: -U .@liblibrary_calls
// calls: lib_parse=2 strlen=1 printf=1
#include "library_calls.c"
