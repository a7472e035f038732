// A value that is not modelled excuses only itself, and not a word of shared memory that nothing wrote.
// CASE 0: cuda -DOFFSET=0; warpcheck check k.ll --threads 32
// CASE 1 /uninitialized/: cuda -DOFFSET=32; warpcheck check k.ll --threads 32
// CASE 1 /uninitialized/: cuda -DOFFSET=32; ptx k.ll; warpcheck check k.ptx --threads 32
#include "gpu.h"
KERNEL k(int *out, int *times) {
  SHARED int words[64];
  words[TID] = TID;
  times[TID] = __nvvm_read_ptx_sreg_clock();
  sync_block();
  out[TID] = words[(TID ^ 1) + OFFSET];
}
