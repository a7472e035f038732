; RUN: opt-22 -S -passes=fix-irreducible %s -o %t
; This ends after two trips. After the pass of LLVM 22 it never does.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent {
b0:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br i1 false, label %b5, label %b2
b2:
  %n2 = phi i32 [ %n2.2, %b5 ], [ %n2.1, %b2 ], [ 0, %b0 ]
  %n2.1 = add i32 %n2, 1
  %t = icmp ult i32 1, %n2.1
  br i1 %t, label %b5, label %b2
b5:
  %n2.2 = phi i32 [ 0, %b0 ], [ %n2.1, %b2 ]
  br i1 true, label %b6, label %b2
b6:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
