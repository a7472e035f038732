// An exchange whose result is unused is a store, and stores of one value are no race.
// CASE 0: cuda -DVALUE=1; warpcheck check k.ll --threads 64
// CASE 1 /^race/: cuda -DVALUE=2; warpcheck check k.ll --threads 64
#include "gpu.h"
KERNEL k(int *out) {
  SHARED int flag;
  if (TID == 0) flag = 0;
  sync_block();
  if (TID < 32) __nvvm_atom_xchg_gen_i(&flag, VALUE);
  else flag = 1;
  sync_block();
  out[TID] = flag;
}
