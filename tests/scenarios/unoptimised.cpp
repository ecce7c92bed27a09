// A debug build, where every function has a frame and keeps its arguments on the stack.
// flags: -O0
// calls: relay=20 descend=2020 release=2020 mix=2040
#include "exceptions_deep.cpp"
