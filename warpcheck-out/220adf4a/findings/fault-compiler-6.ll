; RUN: llc-22 -mcpu=gfx1100 -global-isel %s -o %t
; fault on compiler: the compiler failed with exit status 1: LLVM ERROR: cannot select: %19:vgpr_32(s1) = G_TRUNC %47:vgpr_32(s32) (in function: k6)
; lanes = 1; other memory starts as 0
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k6(ptr addrspace(1) %out) convergent {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %b4
b4:
  %f = phi i1 [ %f.1, %b4 ], [ false, %start ]
  %fuel = phi i32 [ %fuel.1, %b4 ], [ 0, %start ]
  %fuel.1 = add i32 %fuel, 1
  %f.1 = icmp ult i32 1, %fuel.1
  br i1 %f.1, label %b2, label %b4
b2:
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  %t = zext i1 %f to i32
  store i32 %t, ptr addrspace(1) %at.1, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
