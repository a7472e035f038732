; llc 22 counts the zeros of all 32 bits, so 16 gives 27 where 3 is right.
; CASE 1: amd gfx900 $S; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i8, ptr addrspace(1) %in, i32 %t
  %x = load i8, ptr addrspace(1) %from
  %zeros = call i8 @llvm.ctlz.i8(i8 %x, i1 true)
  %is_zero = icmp eq i8 %x, 0
  %r = select i1 %is_zero, i8 -1, i8 %zeros
  %to = getelementptr i8, ptr addrspace(1) %out, i32 %t
  store i8 %r, ptr addrspace(1) %to
  ret void
}
