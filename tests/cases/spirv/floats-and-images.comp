#version 450
// Floats may be reordered, but not changed. An image keeps only the channels that its format has.
// CASE 0: spv $S a.spv; spirv-opt -O a.spv -o b.spv; warpcheck validate a.spv b.spv --samples 2
// CASE 1: sed 's/+ a\[2\]/- a[2]/' $S >b.comp; spv $S a.spv; spv b.comp b.spv; warpcheck validate a.spv b.spv
// CASE 0: sed 's/, 2, 3, 4/, 0, 0, 0/' $S >b.comp; spv $S a.spv; spv b.comp b.spv; warpcheck validate a.spv b.spv --samples 1
// CASE 1: sed 's/ivec2(t, 1)/ivec2(1, t)/' $S >b.comp; spv $S a.spv; spv b.comp b.spv; warpcheck validate a.spv b.spv
layout(local_size_x = 8) in;
layout(binding = 0) buffer I { float a[]; };
layout(binding = 1, r32f) uniform image2D picture;
void main() {
  uint t = gl_LocalInvocationIndex;
  imageStore(picture, ivec2(t, 1), vec4(a[t] * a[t + 1] + a[2], 2, 3, 4));
}
