// The same for kernels.
// CASE 0: cuda -Xclang -disable-llvm-passes; opt-22 -O2 -S k.ll -o a.ll; warpcheck validate k.ll a.ll --samples 2
// CASE 0: hip -Xclang -disable-llvm-passes; opt-22 -O2 -S k.ll -o a.ll; warpcheck validate k.ll a.ll --samples 2
#include "gpu.h"
struct Point { float x, y; int tag; };
__attribute__((constant)) int weights[4];

KERNEL sum(int *out, const int *in) {
  SHARED int part[64];
  int t = TID;
  part[t] = in[t] * weights[t & 3];
  sync_block();
  for (int d = NTID / 2; d; d /= 2) {
    if (t < d) part[t] += part[t + d];
    sync_block();
  }
  if (t == 0) out[BID] = part[0];
}

KERNEL move(Point *__restrict out, const Point *__restrict in, Point by) {
  Point point = in[TID];
  point.x += by.x * point.y;
  out[TID] = point;
}

KERNEL indirect(int **rows) { rows[0][TID] = TID; }
