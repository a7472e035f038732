; RUN: opt-22 -S -passes=fix-irreducible %s -o %t
; The pass of LLVM 22 leaves a phi with no value for the self-loop, and `opt` aborts.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent {
b0:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br i1 true, label %b1, label %b3
b1:
  %n1.1 = phi i32 [ 0, %b0 ], [ %n1.2, %b1 ], [ %n1, %b3 ]
  %n1.2 = add i32 %n1.1, 1
  %t = icmp ule i32 %n1.2, 1
  br i1 %t, label %b1, label %b3
b3:
  %n1 = phi i32 [ %n1.2, %b1 ], [ 0, %b0 ]
  br i1 false, label %b1, label %b4
b4:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
