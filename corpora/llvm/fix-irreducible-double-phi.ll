; RUN: opt-22 -S -passes=fix-irreducible %s -o %t
; %b3 has two edges to %b4. After the pass a phi has the wrong number of values, and `opt` aborts.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k() convergent {
b0:
  br i1 false, label %b2, label %b3
b2:
  %n4.1 = phi i1 [ false, %b0 ], [ %n4, %b4 ]
  br label %b4
b3:
  br i1 false, label %b4, label %b4
b4:
  %n4 = phi i1 [ false, %b3 ], [ %n4.1, %b2 ], [ false, %b3 ]
  br i1 true, label %b5, label %b2
b5:
  ret void
}
