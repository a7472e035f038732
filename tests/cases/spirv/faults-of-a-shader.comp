#version 450
// CASE 0: spv $S a.spv; warpcheck check a.spv --samples 1 --strict
// CASE 1 /uninitialized/: sed 's/uint sum = 0;/uint sum;/' $S >b.comp; spv b.comp b.spv; warpcheck check b.spv --samples 1 --strict
// CASE 1 /barrier/: sed 's/^  barrier/  if (t < 32) barrier/' $S >b.comp; spv b.comp b.spv; warpcheck check b.spv --samples 1
// CASE 1 /length/: sed 's/t < o.length/t <= o.length/' $S >b.comp; spv b.comp b.spv; warpcheck check b.spv --samples 1 --strict
layout(local_size_x = 64) in;
layout(binding = 0) buffer O { uint o[]; };
void main() {
  uint t = gl_LocalInvocationIndex;
  uint sum = 0;
  barrier();
  if (t < o.length()) o[t] = sum + t;
}
