// What a kernel prints is a part of its result. The padding before the double is not.
// CASE 0: cuda; ptx k.ll; warpcheck validate k.ll k.ptx --samples 1
// CASE 0: cuda; ptx k.ll; for a in sm_75 sm_90 sm_120; do sass $a k.ptx; warpcheck validate k.ptx k.sass --samples 1 || exit; done
// CASE 1 /printed/: cuda -DN=n+1; ptx k.ll; sass sm_86 k.ptx; cuda; warpcheck validate k.ll k.sass
// CASE 1 /printed/: cuda -DLIMIT=4; ptx k.ll; cuda; warpcheck validate k.ll k.ptx
// CASE 1 /uninitialized/: cuda -DN='unwritten[n & 1]'; ptx k.ll; warpcheck check k.ptx --threads 32
#include "gpu.h"
#ifndef N
#define N n
#endif
#ifndef LIMIT
#define LIMIT 3
#endif
extern "C" __attribute__((device)) int printf(const char *, ...);
KERNEL k(int n, double x) {
  extern SHARED int unwritten[];
  if (TID < LIMIT) printf("%d%% of %.2f is %5d\n", TID, x, N);
  printf("done\n");
}
