// A call through a pointer leads to the module's own functions. One that the kernel is given is not known.
// CASE 0: cuda; ptx k.ll; warpcheck check k.ll --threads 32 && warpcheck check k.ptx --threads 32
// CASE 1 /barrier/: cuda -DWAIT='sync_block()'; warpcheck check k.ll --threads 32
// CASE 1 /barrier/: cuda -DWAIT='sync_block()'; ptx k.ll; warpcheck check k.ptx --threads 32
// CASE 3 /is given/: cuda -DTABLE=given; ptx k.ll; warpcheck check k.ptx --threads 32
// CASE 3 /is given/: cuda -DTABLE=given; warpcheck check k.ll --threads 32
// CASE 0: cuda; ptx k.ll; sass sm_90 k.ptx; warpcheck validate k.ptx k.sass --samples 1
// CASE 3 /results differ/: cuda -DWAIT='x++'; ptx k.ll; sass sm_90 k.ptx; cuda; ptx k.ll; warpcheck validate k.ptx k.sass
#include "gpu.h"
#ifndef WAIT
#define WAIT
#endif
#ifndef TABLE
#define TABLE table
#endif
static __attribute__((device, noinline)) int twice(int x) { return 2 * x; }
static __attribute__((device, noinline)) int square(int x) {
  WAIT;
  return x * x;
}
typedef int (*Step)(int);
static __attribute__((device)) const Step table[2] = {twice, square};
KERNEL k(int *out, Step *given) { out[TID] = TABLE[TID & 1](TID); }
