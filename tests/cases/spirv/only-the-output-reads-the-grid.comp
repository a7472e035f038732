#version 450
// The workgroup's number and the size of the grid are inputs, whichever side reads them.
// CASE 1: spv $S a.spv; sed 's/= 7/= 7 + gl_WorkGroupID.x/' $S >b.comp; spv b.comp b.spv; warpcheck validate a.spv b.spv
// CASE 1: spv $S a.spv; sed 's/= 7/= 7 + gl_GlobalInvocationID.y/' $S >b.comp; spv b.comp b.spv; warpcheck validate a.spv b.spv
// CASE 1: spv $S a.spv; sed 's/= 7/= 7 * gl_NumWorkGroups.z/' $S >b.comp; spv b.comp b.spv; warpcheck validate a.spv b.spv
// CASE 0: spv $S a.spv; sed 's/= 7/= 7 + gl_GlobalInvocationID.y - gl_WorkGroupID.y/' $S >b.comp; spv b.comp b.spv; warpcheck validate a.spv b.spv
layout(local_size_x = 8) in;
layout(binding = 0) buffer O { uint o[]; };
void main() {
  o[gl_LocalInvocationID.x] = 7;
}
