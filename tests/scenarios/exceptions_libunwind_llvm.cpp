// Exceptions thrown by LLVM's libunwind.
// flags: -Wl,--no-as-needed -l:libunwind.so.1
// modes: pg plain
// calls: total=40 parse=40 mix=40
#include "exceptions_static_runtime.cpp"
