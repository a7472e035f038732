#version 450
// All that a driver passes to a shader: two sets with gaps, some of the push constants, the launch, a table of
// constants, workgroup memory and scratch memory. ../aco has listings of it.
// CASE 0: spv $S a.spv; warpcheck check a.spv
layout(local_size_x = 128) in;
layout(binding = 0) buffer O { uint o[]; };
layout(binding = 2) buffer I { uint x[]; };
layout(set = 1, binding = 1) uniform U { uint unused; uint w; };
layout(push_constant) uniform P { uint a, b, c, d; };
shared uint words[128];
const uint table[9] = {4, 9, 1, 77, 3, 2, 8, 100, 12};
void main() {
  uint t = gl_LocalInvocationIndex;
  words[t] = x[t] + b + table[t % 9];
  barrier();
  uint r = words[127 - t], own[200];
  for (uint i = 0; i < 200; i++) own[i] = i * r;
  if (t > d) r += r * r;
  o[gl_GlobalInvocationID.x] = r + w + 3 * gl_WorkGroupID.z + 5 * gl_NumWorkGroups.x + own[r % 200];
}
