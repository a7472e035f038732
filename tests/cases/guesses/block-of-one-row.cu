// The kernel reads all three ids, as cooperative groups do, and is right only for one row of 192 threads.
// CASE 0 /192 threads/: cuda; warpcheck check k.ll --machine reference --samples 1 --solve 0 --json | tr -d ' \n' | sed 's/"threads":\[192,1,1\]/192 threads/'
#include "gpu.h"
KERNEL k(int *out) {
  SHARED int words[193];
  unsigned rank = (__nvvm_read_ptx_sreg_tid_z() * __nvvm_read_ptx_sreg_ntid_y() + TID_Y) * NTID + TID;
  words[TID] = rank;
  sync_block();
  out[rank] = words[191 - TID];
}
