; The output reads workgroup id z in place of y.
; CASE 1 /group.z = 1/: warpcheck validate $S $A
target triple="amdgcn-amd-amdhsa"
define amdgpu_kernel void @f(ptr addrspace(1) %p) {
%t=call i32 @llvm.amdgcn.workgroup.id.y()
store i32 %t,ptr addrspace(1) %p
ret void
}
; --- after
target triple="amdgcn-amd-amdhsa"
define amdgpu_kernel void @f(ptr addrspace(1) %p) {
%t=call i32 @llvm.amdgcn.workgroup.id.z()
store i32 %t,ptr addrspace(1) %p
ret void
}
