// Library calls through the GOT and one of gcc's retpolines.
// arch: x86_64
// compilers: gcc
// flags: -fno-builtin -fno-plt -mindirect-branch=thunk -fcf-protection=none
// modes: plain stripped -uprobe
// library: linked
// record: -U .@liblibrary_calls
// calls: lib_parse=2 strlen=1 printf=1
#include "library_calls.c"
