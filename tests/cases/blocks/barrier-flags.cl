// An OpenCL barrier orders only the memory that its flags name. Storing what is there already is no race.
// CASE 0: clang-22 -target nvptx64 -O2 -S -emit-llvm -DFLAGS=3 $S -o k.ll; warpcheck check k.ll --threads 64
// CASE 1 /^race.*global memory/: clang-22 -target nvptx64 -O2 -S -emit-llvm -DFLAGS=1 $S -o k.ll; warpcheck check k.ll --threads 64
// CASE 1 /^race.*shared memory/: clang-22 -target nvptx64 -O2 -S -emit-llvm -DFLAGS=2 $S -o k.ll; warpcheck check k.ll --threads 64
// CASE 0: clang-22 -target nvptx64 -O2 -S -emit-llvm '-DFLAGS=(get_group_id(0) * 4 + 3) % 1000 | 3 * (*same < 0)' $S -o k.ll; warpcheck check k.ll --threads 64
// CASE 3 /different flags/: clang-22 -target nvptx64 -O2 -S -emit-llvm '-DFLAGS=(t ? 3 : 1)' $S -o k.ll; warpcheck check k.ll --threads 64
kernel void k(global int *out, local int *tile, volatile global int *same) {
  int t = get_local_id(0);
  tile[t] = t + 1;
  out[t] = t + 1;
  barrier(FLAGS);
  out[64 + t] = tile[63 - t] + out[63 - t];
  *same = *same;
}
