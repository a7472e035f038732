// Reverses 256 numbers through shared memory, and forgets a barrier.
__global__ void reverse(const int *in, int *out) {
  __shared__ int tile[256];
  int t = threadIdx.x;
  tile[t] = in[t];
  out[t] = tile[255 - t];
}
