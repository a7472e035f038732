// Blocks of 256 threads that work through shared memory. Each kernel does its job `rounds` times over.
// They are in OpenCL C, which both Oclgrind and clang take.

kernel void reduction(global const uint *in, global uint *out, uint rounds) {
  local uint part[256];
  uint me = get_local_id(0), total = 0;
  for (uint round = 0; round < rounds; round++) {
    part[me] = in[(get_global_id(0) + round) % 1024];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint apart = 128; apart > 0; apart /= 2) {
      if (me < apart)
        part[me] += part[me + apart];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    total += part[0];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  out[get_global_id(0)] = total;
}

// Squares a matrix of 32 by 32, in tiles of 16 by 16. The sums are whole numbers, and so are exact.
kernel void product(global const uint *in, global uint *out, uint rounds) {
  local float left[16][16], right[16][16];
  uint x = get_local_id(0) % 16, y = get_local_id(0) / 16;
  uint column = get_group_id(0) % 2 * 16 + x, row = get_group_id(0) / 2 * 16 + y;
  float sum = 0;
  for (uint round = 0; round < rounds; round++) {
    for (uint tile = 0; tile < 32; tile += 16) {
      left[y][x] = in[row * 32 + tile + x] % 16;
      right[y][x] = in[(tile + y) * 32 + column] % 16;
      barrier(CLK_LOCAL_MEM_FENCE);
      for (uint k = 0; k < 16; k++)
        sum += left[y][k] * right[k][x];
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  }
  out[row * 32 + column] = sum;
}

// A bitonic sort.
kernel void sort(global const uint *in, global uint *out, uint rounds) {
  local uint keys[256];
  uint me = get_local_id(0), key = in[get_global_id(0)];
  for (uint round = 0; round < rounds; round++) {
    keys[me] = key * 2654435761u + round;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint size = 2; size <= 256; size *= 2) {
      for (uint apart = size / 2; apart > 0; apart /= 2) {
        uint other = me ^ apart;
        if (other > me) {
          uint low = keys[me], high = keys[other];
          if ((low > high) == ((me & size) == 0)) {
            keys[me] = high;
            keys[other] = low;
          }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
      }
    }
    key = keys[me];
  }
  out[get_global_id(0)] = key;
}
