#version 450
// Lanes meet at the sum, so no interleaving differs without the barrier. But the sum orders no memory.
// CASE 1 /race: .*in the output/: spv $S a.spv; sed '/^  barrier/d' $S >b.comp; spv b.comp b.spv; warpcheck validate a.spv b.spv
// CASE 0,3: spv $S a.spv; sed '/^  barrier/d' $S >b.comp; spv b.comp b.spv; warpcheck validate b.spv b.spv
// CASE 0: spv $S a.spv; spirv-opt -O a.spv -o b.spv; warpcheck validate a.spv b.spv
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer O { uint o[]; };
shared uint tile[2];
void main() {
  uint t = gl_LocalInvocationID.x;
  tile[t] = o[t];
  uint sum = subgroupAdd(t);
  barrier();
  o[t] = tile[t ^ 1] + sum;
}
