// clang reports no exit on the way of an exception.
// compilers: clang
// modes: cyg
// calls: thrower=1 release=1 mix=1
// tree:
// main() {
//   catcher() {
//     owner() {
//       thrower(); /* unwound */
//       release();
//     } /* owner: unwound */
//     mix();
//   } /* catcher */
// } /* main */
#include "nesting_exception.cpp"
