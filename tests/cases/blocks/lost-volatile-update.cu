// Whichever warp runs ahead, the count is 2. It is 1 if both load before either stores.
// CASE 1 /race/: cuda; warpcheck check k.ll --threads 64
// CASE 0: cuda; warpcheck check k.ll --threads 32
#include "gpu.h"

KERNEL k(int *out) {
  SHARED volatile int count;
  if (TID == 0) count = 0;
  sync_block();
  if (TID % 32 == 0) count = count + 1;
  sync_block();
  out[TID] = count;
}
