#version 450
// naga 30 gives a module in which a block branches to itself. A sweep hands a tool the module, and not its listing.
// CASE 0: spv $S a.spv; spirv-val a.spv; warpcheck validate --pass 'cp {in} {out}' a.spv
// CASE 0: spv $S a.spv; spirv-opt --version; warpcheck validate --pass 'spirv-opt -O {in} -o {out}' a.spv
// CASE 1 /spirv-val says/: spv $S a.spv; naga --version; warpcheck validate --pass 'naga {in} {out}' a.spv
layout(local_size_x = 4) in;
layout(binding = 0) buffer O { uint o[]; };
void main() {
  uint t = gl_LocalInvocationID.x;
  switch (t) { case 1: case 2: case 0: o[t] = 1; break; }
}
