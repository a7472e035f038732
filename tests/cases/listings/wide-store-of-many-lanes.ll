; Any one lane may win, but with both of its words.
; CASE 0,3: amd gfx900 $S; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i64, ptr addrspace(1) %in, i32 %t
  %v = load i64, ptr addrspace(1) %p
  store i64 %v, ptr addrspace(1) %out
  ret void
}
