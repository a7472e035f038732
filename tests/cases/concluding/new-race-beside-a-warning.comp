#version 450
// The source has a warning, but not of a race. So the race that comes of dropping the barrier is still the output's.
// CASE 1 /race: .*in the output/: spv $S a.spv; sed '/^  barrier/d' $S >b.comp; spv b.comp b.spv; warpcheck validate a.spv b.spv --samples 1 --solve 0
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer O { uint o[]; };
shared uint tile[2];
shared uint table[4];
void main() {
  uint t = gl_LocalInvocationID.x;
  tile[t] = o[t];
  uint sum = subgroupAdd(t);
  barrier();
  o[t] = tile[t ^ 1] + sum;
  if (t == 0) table[o[2]] = 1;
}
