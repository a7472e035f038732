// MATCH, and a barrier that counts.
// CASE 0: cuda; ptx k.ll; sass sm_86 k.ptx; warpcheck validate k.ll k.sass
// CASE 0: cuda; ptx k.ll; sass sm_100 k.ptx; warpcheck validate k.ll k.sass
// CASE 1,3: cuda; ptx k.ll; sass sm_86 k.ptx; sed -i 's/MATCH.ANY/MATCH.ALL/' k.sass; warpcheck validate k.ll k.sass
#include "gpu.h"
KERNEL k(unsigned *out) {
  unsigned v = out[TID];
  out[TID] = __nvvm_match_any_sync_i32(FULL, v & 3) + __nvvm_bar0_popc(v & 4);
}
