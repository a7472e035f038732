#version 450
// Lanes that leave on different trips do not meet before the loop's merge block, and all meet after it.
// CASE 0 /3,\s*3,\s*12,\s*12,\s*15,\s*15,\s*15,\s*15/: spv $S a.spv; warpcheck run a.spv --json
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer O { uint o[]; };
void main() {
  uint t = gl_LocalInvocationID.x;
  for (uint i = 0;; i++) {
    if (i == t / 2) {
      o[t] = subgroupBallot(true).x;
      break;
    }
  }
  o[4 + t] = subgroupBallot(true).x;
}
