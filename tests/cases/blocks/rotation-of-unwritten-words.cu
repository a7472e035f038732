// Each thread takes its neighbour's word, which a thread of another warp may have replaced. What the words hold is not known.
// CASE 1 /race/: cuda; warpcheck check k.ll --threads 64 --machine stack
#include "gpu.h"

KERNEL k() {
  extern SHARED int s[];
  s[TID] = s[(TID + 1) % 64];
}
