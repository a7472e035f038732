// A barrier over the grid is not blamed where some of the grid is left out.
// CASE 0: cuda; warpcheck check k.ll --threads 64 --groups 2 --buffer arg0=0
// CASE 3: cuda; warpcheck check k.ll --threads 64 --groups 20 --buffer arg0=0
// CASE 3: cuda; warpcheck check k.ll --threads 64 --buffer arg0=0
#include "gpu.h"
KERNEL k(int *arrived) {
  if (TID == 0) {
    atomic_add(arrived, 1);
    while (*(volatile int *)arrived < __nvvm_read_ptx_sreg_nctaid_x()) {}
  }
  sync_block();
}
