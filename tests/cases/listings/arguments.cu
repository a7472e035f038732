// A structure, a vector and narrow values as arguments, with constant and device variables and dynamic shared memory.
// CASE 0: hip; amd gfx950 k.ll; warpcheck validate k.ll k.s
// CASE 0: hip; amd gfx950 -amdgpu-kernarg-preload-count=4 k.ll; warpcheck validate k.ll k.s
// CASE 0: cuda; ptx k.ll; sass sm_75 k.ptx; warpcheck validate k.ll k.sass
// CASE 0: cuda; ptx k.ll; sass sm_120 k.ptx; warpcheck validate k.ll k.sass
// CASE 1: cuda -DFIELD=m; ptx k.ll; sass sm_90 k.ptx; cuda; warpcheck validate k.ll k.sass
// CASE 1: hip -DFIELD=m; amd gfx950 k.ll; hip; warpcheck validate k.ll k.s
#include "gpu.h"
#ifndef FIELD
#define FIELD n
#endif
typedef int int4 __attribute__((ext_vector_type(4)));
struct Options { char c; int n, m; };
__attribute__((constant)) int weights[4] = {1, 2, 3, 4};
__attribute__((device)) int last;
KERNEL k(int *out, short narrow, Options options, int4 v) {
  extern SHARED int staged[];
  int t = TID;
  staged[t] = weights[t & 3] * options.FIELD + options.c;
  sync_block();
  out[t] = staged[NTID - 1 - t] + narrow + v.z;
  if (t == 0) last = v.w;
}
