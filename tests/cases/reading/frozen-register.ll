; llc leaves the register of a frozen value as it finds it.
; CASE 0,3 /0 fail/: amd gfx1200 $S && warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %low, i32 %high) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %wide = zext i32 %id to i64
  %any = freeze i64 poison
  %v = call i64 @llvm.amdgcn.permlane16.i64(i64 %any, i64 %wide, i32 %low, i32 %high, i1 false, i1 false)
  %to = getelementptr i64, ptr addrspace(1) %out, i32 %id
  store i64 %v, ptr addrspace(1) %to
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i64 @llvm.amdgcn.permlane16.i64(i64, i64, i32, i32, i1, i1)
