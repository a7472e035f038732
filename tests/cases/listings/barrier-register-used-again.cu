// Lane 0 yields while it polls, and the others go on to a region that has the same Bx. It is no member of that.
// CASE 0: cuda; ptx k.ll; for a in sm_90 sm_120; do sass $a k.ptx; grep -q BRA.DIV k.sass && warpcheck validate k.ptx k.sass --threads 64 --samples 1 --solve 0 || exit; done
#include "gpu.h"
INLINE void wait_for_grid(int *count, int goal) {
  __nvvm_barrier_sync(0);
  if (TID == 0) {
    atomic_add(count, 1);
    while (*(volatile int *)count < goal) {}
  }
  __nvvm_barrier_sync(0);
}
KERNEL k(int *count, int *out) {
  wait_for_grid(count, 1);
  out[TID] = 1;
  wait_for_grid(count, 2);
}
