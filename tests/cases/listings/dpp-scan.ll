; LLVM turns this sum into a scan over DPP, in whole-wave mode. It knows DPP independently of our rules.
; CASE 0: amd gfx900 -amdgpu-atomic-optimizer-strategy=DPP $S; grep -q row_bcast k.s && warpcheck validate $S k.s
; CASE 0: amd gfx1100 -amdgpu-atomic-optimizer-strategy=DPP $S; grep -q permlanex16 k.s && warpcheck validate $S k.s
; CASE 1: amd gfx900 -amdgpu-atomic-optimizer-strategy=DPP $S; sed -i 's/row_shr:4/row_shr:3/' k.s; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) noalias %sum, ptr addrspace(1) noalias %in) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %in, i32 %t
  %v = load i32, ptr addrspace(1) %p
  %old = atomicrmw add ptr addrspace(1) %sum, i32 %v syncscope("agent") monotonic
  ret void
}
