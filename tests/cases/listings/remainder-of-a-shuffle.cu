// On one lane the shuffle gives an undefined value, and the code for a remainder has guards that depend on it.
// CASE 0: cuda; ptx k.ll; sass sm_86 k.ptx; warpcheck validate k.ptx k.sass
#include "gpu.h"
KERNEL k(int *data, int n) { data[TID] = shfl_xor(FULL, data[TID], 1) % (n | 1); }
