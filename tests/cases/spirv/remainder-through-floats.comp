#version 450
// naga 30 computes OpSMod through floats. Right: 2000000001 % 7 is 6.
// CASE 1 /mismatch/: spv $S a.spv; naga a.spv b.spv || exit 99; warpcheck validate a.spv b.spv
layout(local_size_x = 1) in;
layout(binding = 0) buffer O { int o[]; };
void main() {
  int t = int(gl_LocalInvocationID.x);
  o[0] = (2000000001 + t) % (7 + t);
}
