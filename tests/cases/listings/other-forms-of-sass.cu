// The output of cuobjdump, whose source gives the parameters, and relocatable code, whose callee has its own section.
// CASE 0: cuda; ptx k.ll; sass sm_86 k.ptx; cuobjdump -sass k.cubin > dump.sass; warpcheck validate k.ptx dump.sass
// CASE 0: cuda; ptx k.ll; sass sm_120 k.ptx; cuobjdump -sass k.cubin > dump.sass; warpcheck validate k.ll dump.sass
// CASE 1: cuda -DSTEP=4; ptx k.ll; sass sm_90 k.ptx; cuobjdump -sass k.cubin > dump.sass; cuda; warpcheck validate k.ll dump.sass
// CASE 3 /has no parameters/: cuda; ptx k.ll; sass sm_86 k.ptx; cuobjdump -sass k.cubin > dump.sass; warpcheck check dump.sass
// CASE 0: cuda; ptx k.ll; sass sm_86 -c k.ptx; grep -q CALL.ABS k.sass; warpcheck validate k.ptx k.sass --kernel k
// CASE 0: cuda; ptx k.ll; sass sm_120 -c k.ptx; warpcheck validate k.ptx k.sass --kernel k
// CASE 1: cuda -DSTEP=4; ptx k.ll; sass sm_90 -c k.ptx; cuda; warpcheck validate k.ll k.sass --kernel k
#include "gpu.h"
#ifndef STEP
#define STEP 3
#endif
static __attribute__((device, noinline)) unsigned walk(unsigned x, unsigned trips) {
  for (unsigned i = 0; i < trips % 8; i++) x = x * STEP + (x >> 7);
  return x;
}
KERNEL k(char flip, unsigned *out, unsigned n) {
  if (TID < n) out[TID] = walk(out[TID] ^ flip, TID);
}
