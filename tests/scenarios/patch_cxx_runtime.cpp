// The C++ runtime and the unwinder are patched while exceptions pass through them.
// modes: plain -uprobe
// record: -P . -P .@libstdc -P .@libgcc_s -P .@libc.so
// calls: relay=20 descend=2020 release=2020 mix=2040
#include "exceptions_deep.cpp"
