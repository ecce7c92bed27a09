// Capturing values changes no argument and no result, in any register.
// calls: floats=20000 extended=20000 rotate=20000 pair=20000 wide=20000 large=20000
// calls: vector=20000 variadic=20000
// modes: plain
// record: -A .@arg1/s,arg7,fparg1,fparg2/80 -R .@retval/f80
#include "abi_values.c"
