; RUN: opt-22 -S -passes=fix-irreducible %s -o %t
; out[0] should be 1. After the pass of LLVM 22 it is 0.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent {
b0:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br i1 false, label %b4, label %b1
b1:
  br i1 true, label %b4, label %b1
b4:
  %path = phi i1 [ false, %b0 ], [ true, %b1 ]
  br i1 true, label %b8, label %b1
b8:
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  %t = zext i1 %path to i32
  store i32 %t, ptr addrspace(1) %at.1, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
