; The only atomic goes from agent to wavefront scope.
; CASE 3 /only the output/: warpcheck validate $S $A
target triple="amdgcn-amd-amdhsa"
define amdgpu_kernel void @f(ptr addrspace(1) %p) {
%v=atomicrmw add ptr addrspace(1) %p,i32 1 syncscope("agent") monotonic
ret void
}
; --- after
target triple="amdgcn-amd-amdhsa"
define amdgpu_kernel void @f(ptr addrspace(1) %p) {
%v=atomicrmw add ptr addrspace(1) %p,i32 1 syncscope("wavefront") monotonic
ret void
}
