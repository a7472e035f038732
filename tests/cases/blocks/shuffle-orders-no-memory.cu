// Lanes meet at a shuffle, but only a sync of the warp makes what they wrote visible.
// CASE 1 /race/: cuda -DSYNC=0; warpcheck check k.ll --threads 64 --machine barriers
// CASE 1 /race/: cuda -DSYNC=0; ptx k.ll; warpcheck check k.ptx --threads 64 --machine barriers
// CASE 0: cuda -DSYNC=0; warpcheck check k.ll --threads 64 --machine stack
// CASE 0: cuda -DSYNC=1; warpcheck check k.ll --threads 64 --machine barriers
#include "gpu.h"

KERNEL k(int *out) {
  SHARED int s[64];
  s[TID] = TID;
  int other = __nvvm_shfl_sync_bfly_i32(FULL, TID, 1, 31);
  if (SYNC) __nvvm_bar_warp_sync(FULL);
  out[TID] = s[TID ^ 1] + other;
}
