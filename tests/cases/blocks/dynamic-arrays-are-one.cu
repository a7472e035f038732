// All arrays whose size the launch gives start at one address, and only a size that was given can be overrun.
// CASE 0: cuda; warpcheck check k.ll --threads 64
// CASE 1 /out of bounds/: cuda; warpcheck check k.ll --threads 64 --shared-bytes 128
// CASE 1 /out of bounds/: cuda; ptx k.ll; sass sm_86 k.ptx; warpcheck check k.sass --threads 64 --shared-bytes 128
// CASE 2 /at most 1024/: cuda; warpcheck check k.ll --threads 64,64
#include "gpu.h"
KERNEL k(int *out) {
  extern SHARED int words[];
  extern SHARED unsigned same[];
  words[TID] = TID;
  sync_block();
  out[TID] = same[NTID - 1 - TID];
}
