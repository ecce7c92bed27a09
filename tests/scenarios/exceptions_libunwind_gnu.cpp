// Exceptions thrown by GNU libunwind, which linking with gperftools or glog brings in.
// flags: -Wl,--no-as-needed -l:libunwind.so.8
// modes: pg plain
// calls: total=40 parse=40 mix=40
#include "exceptions_static_runtime.cpp"
