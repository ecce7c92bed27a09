// gcc reports the exits on the way of an exception like any other.
// compilers: gcc
// modes: cyg
// calls: thrower=1 release=1 mix=1
// tree:
// main() {
//   catcher() {
//     owner() {
//       thrower();
//       release();
//     } /* owner */
//     mix();
//   } /* catcher */
// } /* main */
#include "nesting_exception.cpp"
