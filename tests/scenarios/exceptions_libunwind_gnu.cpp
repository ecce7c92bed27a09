// Exceptions thrown by GNU libunwind, which linking with gperftools or glog brings in.
// flags: -Wl,--no-as-needed -l:libunwind.so.8
// modes: pg plain
// calls: relay=20 descend=2020 release=2020 mix=2040
// calls-within: descend release=2020 mix=2020
#include "exceptions_deep.cpp"
