#version 450
// CASE 0: spv $S a.spv; warpcheck check a.spv --lanes 8
// CASE 0: spv $S a.spv; spirv-opt -O a.spv -o b.spv; warpcheck validate a.spv b.spv --lanes 8
// CASE 0: spv $S a.spv; spirv-dis a.spv >a.spvasm; warpcheck validate a.spvasm a.spv --lanes 8
// CASE 1 /race/: sed 's/^  barrier();//' $S >b.comp; spv b.comp b.spv; warpcheck check b.spv --lanes 8
// CASE 1 /binding1/: sed 's/\* scale/+ scale/' $S >b.comp; sed '/subgroupAdd/d' $S >c.comp; sed '/subgroupAdd/d' b.comp >d.comp; spv c.comp c.spv; spv d.comp d.spv; warpcheck validate c.spv d.spv
// CASE 3 /maximal reconvergence/: sed 's/subgroupAdd(sum)/subgroupMax(sum)/' $S >b.comp; spv $S a.spv; spv b.comp b.spv; warpcheck validate a.spv b.spv
// CASE 1 /b.comp:19/: sed 's/^  barrier();//' $S >b.comp; glslangValidator --quiet -g -V --target-env vulkan1.1 b.comp -o b.spv; warpcheck check b.spv --lanes 8
// CASE 2 /cut short/: spv $S a.spv; head -c 600 a.spv >b.spv; warpcheck check b.spv
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer I { uvec2 pairs[]; };
layout(binding = 1) buffer O { uint o[]; };
layout(push_constant) uniform P { uint scale; };
shared uint words[16];
uint mirrored(uint t) { return words[15 - t]; }
void main() {
  uint t = gl_LocalInvocationIndex;
  words[t] = pairs[gl_GlobalInvocationID.x][t & 1] * scale;
  barrier();
  uint sum = mirrored(t);
  sum = subgroupAdd(sum);
  o[gl_GlobalInvocationID.x] = sum;
}
