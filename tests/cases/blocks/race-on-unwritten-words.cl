// A race counts even if the words that it mixes up were never given a value.
// CASE 1 /^race/: clang-22 -target nvptx64 -O2 -S -emit-llvm -DAT=0 $S -o k.ll; warpcheck check k.ll --threads 64
// CASE 0: clang-22 -target nvptx64 -O2 -S -emit-llvm '-DAT=get_local_id(0)' $S -o k.ll; warpcheck check k.ll --threads 64
kernel void k(local int *counts) { counts[AT] += 1; }
