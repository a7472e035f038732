// A warp's maximum as it was written before Volta. docs/blocks.md has the commands.
extern "C" __attribute__((global)) void maximum(const int *in, int *out) {
  __attribute__((shared)) volatile int best[32];
  int t = __nvvm_read_ptx_sreg_tid_x();
  best[t] = in[t];
  __syncthreads();
  for (int d = 16; d > 0; d /= 2) {
    if (t < d) {
      int mine = best[t], theirs = best[t + d];
      best[t] = mine > theirs ? mine : theirs;
    }
  }
  if (t == 0) *out = best[0];
}
