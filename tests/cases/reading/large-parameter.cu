// A parameter of over 4 KB is one buffer, and has a record of another kind in a listing.
// CASE 0: cuda; ptx k.ll; for a in sm_86 sm_120; do sass $a k.ptx; warpcheck validate k.ptx k.sass --samples 1 || exit; done
// CASE 1: cuda -DSTEP=8; ptx k.ll; sass sm_86 k.ptx; cuda; ptx k.ll; warpcheck validate k.ptx k.sass
#include "gpu.h"
#ifndef STEP
#define STEP 7
#endif
struct Table {
  int words[2000];
};
KERNEL k(const __attribute__((grid_constant)) Table table, int *out) { out[TID] = table.words[TID * STEP] + table.words[3]; }
