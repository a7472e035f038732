; RUN: opt-22 -S -passes=structurizecfg %s -o %t
; out[0] should be 1. Without the passes that it relies on, structurizecfg makes it 0: a broken precondition, not a bug.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent {
b9:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br i1 false, label %b6, label %b8
b1:
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  %t = zext i1 %path to i32
  store i32 %t, ptr addrspace(1) %at.1, align 4
  ret void
b6:
  %path = phi i1 [ false, %b9 ], [ true, %b8 ]
  br i1 false, label %b8, label %b1
b8:
  br label %b6
}

declare i32 @llvm.amdgcn.workitem.id.x()
