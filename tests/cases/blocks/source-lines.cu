// A report names the kernel's own line, and not that of the header whose function was inlined there.
// CASE 1 /source-lines.cu:8: /: cuda -g; warpcheck check k.ll --threads 32 --machine hanoi
// CASE 1 /"source": ?"source-lines.cu:8"/: cuda -g; warpcheck check k.ll --threads 32 --machine hanoi --json
// CASE 1 /source-lines.cu:8: /: cuda -g; warpcheck run k.ll --threads 32
#include "gpu.h"
KERNEL k(int *out) {
  int t = TID;
  out[t] = shfl(0xff, t, 0);
}
