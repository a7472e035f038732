// A launch that fills a GPU gets an answer within the bound on memory, which says which blocks ran.
// CASE 0 /3 of 65535 blocks \[0, 1, 65534\]/: cuda; warpcheck check k.ll --threads 1024 --groups 65535 --verbose
// CASE 0 /3 of 65,535/: cuda; ptx k.ll; sass sm_90 k.ptx; warpcheck validate k.ptx k.sass --threads 1024 --groups 65535
// CASE 1 /^race.*group 65534/: cuda -DLAST=0; warpcheck check k.ll --threads 1024 --groups 65535
#include "gpu.h"
#ifndef LAST
#define LAST 65534
#endif
KERNEL k(int *a) {
  SHARED int s[1024];
  int first = 1024 * (BID == 65534 ? LAST : BID);
  s[TID] = a[first + TID];
  sync_block();
  a[first + TID] = s[1023 - TID] + 1;
}
