// The listing gives no size for a stack that holds a recursion.
// CASE 0: cuda && ptx k.ll && sass sm_86 k.ptx && warpcheck check k.sass --threads 32
// CASE 0: cuda && ptx k.ll && sass sm_120 k.ptx && warpcheck check k.sass --threads 32
#include "gpu.h"

__attribute__((device, noinline)) int walk(int depth) { return depth < 2 ? depth : walk(depth - 1) ^ 3 * walk(depth - 2); }

KERNEL k(int *out) { out[TID] = walk(TID % 4); }
