// OpenCL's ids and barriers need no library, the block is the one that the kernel declares, and none may leave early.
// CASE 0 /^k .* 16,4 threads /: clang-22 -target nvptx64 -O2 -S -emit-llvm -DEARLY=0 $S -o k.ll; warpcheck check k.ll
// CASE 1 /^fault.*exited/: clang-22 -target nvptx64 -O0 -S -emit-llvm -DEARLY=1 $S -o k.ll; warpcheck check k.ll --kernel k
// CASE 3 /requires a block/: clang-22 -target nvptx64 -O2 -S -emit-llvm -DEARLY=0 $S -o k.ll; warpcheck check k.ll --threads 64
__attribute__((reqd_work_group_size(16, 4, 1))) kernel void k(global int *out, local int *tile) {
  int t = get_local_id(1) * get_local_size(0) + get_local_id(0);
  tile[t] = t;
  if (EARLY && t == 40) return;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[t] = tile[63 - t];
}
