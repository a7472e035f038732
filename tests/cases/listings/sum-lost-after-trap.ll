; On gfx11, llc 22 leaves a 64-bit sum unexpanded in a function with a trap, and prints an empty line for it.
; CASE 1: amd gfx1100 $S; warpcheck validate $S k.s
; CASE 0: amd gfx1200 $S; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %bad = icmp eq i32 %n, 12345
  br i1 %bad, label %fail, label %work
fail:
  call void @llvm.trap()
  unreachable
work:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %i = add i32 %t, %n
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %i
  store i32 %n, ptr addrspace(1) %p
  ret void
}
declare void @llvm.trap()
declare i32 @llvm.amdgcn.workitem.id.x()
