// The listing gives no size for a stack that holds a recursion.
// CASE 0: cuda && ptx k.ll && sass sm_86 k.ptx && warpcheck check k.sass --threads 32
// CASE 0: cuda && ptx k.ll && sass sm_120 k.ptx && warpcheck check k.sass --threads 32
#include "gpu.h"

__device__ __attribute__((noinline)) int walk(int depth) { return depth < 2 ? depth : walk(depth - 1) ^ 3 * walk(depth - 2); }

__global__ void k(int *out) { out[threadIdx.x] = walk(threadIdx.x % 4); }
