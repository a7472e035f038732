// A compiler that loses a barrier miscompiles. A report names this file, and not the header that was inlined.
// CASE 0: cuda -DBAD=0; mv k.ll a.ll; cuda -O1 -DBAD=0; warpcheck validate a.ll k.ll --threads 64
// CASE 1: cuda -DBAD=0; mv k.ll a.ll; cuda -DBAD=1; warpcheck validate a.ll k.ll --threads 64
// CASE 1: cuda -DBAD=0; mv k.ll a.ll; cuda -DBAD=1; warpcheck validate a.ll k.ll
// CASE 1: cuda -DBAD=0; ptx k.ll; sass sm_75 k.ptx; sed -i /BAR.SYNC/d k.sass; warpcheck validate k.ll k.sass
// CASE 0: hip -DBAD=0 --no-offload-arch=gfx950 --offload-arch=gfx1200; amd gfx1200 k.ll; warpcheck validate k.ll k.s --threads 128
// CASE 1: hip -DBAD=0; amd gfx950 k.ll; sed -i /s_barrier/d k.s; warpcheck validate k.ll k.s --threads 128
// CASE 1 /^race[^!]*barrier-dropped.cu:18: thread/: hip -g -DBAD=1; amd gfx950 k.ll; warpcheck check k.s --threads 128
// CASE 1 /^race[^!]*barrier-dropped.cu:18: thread/: cuda -gline-tables-only -DBAD=1; ptx k.ll; sass sm_86 -lineinfo k.ptx; nvdisasm -gi k.cubin > k.sass; warpcheck check k.sass --threads 64
// CASE 1 /--races/: cuda -DBAD=1; warpcheck shrink k.ll --threads 64 --out small.simt; cat small.simt; warpcheck check small.simt
// CASE 0 /warning[^$]*barrier-dropped.cu:18/: cuda -g -DBAD=1; warpcheck check k.ll --machine reference | head -20
// CASE 1 /^race/: cuda -DBAD=1; warpcheck run k.ll --threads 64 --races --no-trace
// CASE 1 /^uninitialized/: cuda -DBAD=1; warpcheck check k.ll --threads 64 --no-races
#include "gpu.h"
KERNEL k(int *a) {
  SHARED int s[128];
  int t = TID;
  s[t] = a[t] + t;
  if (!BAD) sync_block();
  a[t] = s[NTID - 1 - t];
}
