// Two builds of one kernel agree, and a changed instruction shows on whichever side it is.
// CASE 0: hip; amd gfx950 -O0 k.ll; mv k.s slow.s; amd gfx950 k.ll; warpcheck validate slow.s k.s
// CASE 1 /Either listing may be the wrong one/: hip; amd gfx950 k.ll; sed s/v_xor_b32/v_or_b32/ k.s > wrong.s; warpcheck validate k.s wrong.s
// CASE 1 /in the first listing/: hip; amd gfx950 k.ll; sed s/v_xor_b32/v_or_b32/ k.s > wrong.s; warpcheck validate wrong.s k.s
// CASE 1 /only in the second listing/: hip; amd gfx950 k.ll; grep -v s_barrier k.s > wrong.s; warpcheck validate k.s wrong.s --threads 128
// CASE 1 /only in the first listing/: hip; amd gfx950 k.ll; sed 's/s_endpgm/s_branch .Lspin/; s/^.*s_branch .Lspin/.Lspin:\n&/' k.s > wrong.s; warpcheck validate wrong.s k.s
// CASE 0: cuda; ptx k.ll; sass sm_86 -O0 k.ptx; mv k.sass slow.sass; sass sm_120 k.ptx; warpcheck validate slow.sass k.sass --threads 128
#include "gpu.h"
KERNEL k(int *out, const int *in, int key) {
  SHARED int tile[128];
  unsigned t = TID % 128;
  tile[t] = in[t] ^ key;
  sync_block();
  if (tile[127 - t] > 3) out[t] = tile[127 - t];
}
