// A listing's dynamic shared memory grows with its source's.
// CASE 0: hip; amd gfx950 k.ll; warpcheck validate k.ll k.s
// CASE 0: cuda; ptx k.ll; sass sm_86 k.ptx; warpcheck validate k.ptx k.sass
#include "gpu.h"
KERNEL k(int *data) {
  extern SHARED int tile[];
  tile[5000 + TID] = data[TID];
  sync_block();
  data[TID] = tile[5000 + NTID - 1 - TID];
}
