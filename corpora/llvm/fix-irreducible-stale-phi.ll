; `opt -passes=fix-irreducible` of LLVM 22 makes this loop for ever. With a = 2 and four lanes it should give
; out = 3, 10, 10, 10.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  %side = icmp eq i32 %tid, 0
  br i1 %side, label %p, label %r
p:
  %np = phi i32 [ 0, %entry ], [ %n1, %q ]
  br label %q
q:
  %n = phi i32 [ %np, %p ], [ %nr, %r ]
  %n1 = add i32 %n, 1
  store i32 %n1, ptr addrspace(1) %slot
  %few = icmp ult i32 %n1, 3
  br i1 %few, label %p, label %r
r:
  %nr = phi i32 [ %n1, %q ], [ 10, %entry ]
  %again = icmp ult i32 %nr, %a
  br i1 %again, label %q, label %done
done:
  store i32 %nr, ptr addrspace(1) %slot
  ret void
}
