; `llc -mcpu=gfx900` of LLVM 19 gives every lane the %stop of the last trip of the inner loop, even one that left earlier.
; On four lanes with a = 4 that gives out = 1, 1, 1, 1, and it should be 4, 3, 2, 1.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i1, %tail ]
  %i1 = add i32 %i, 1
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j1, %inner ]
  %j1 = add i32 %j, 1
  %sum = add i32 %j1, %i1
  %stop = icmp ugt i32 %sum, %a
  %mark = select i1 %stop, i32 %sum, i32 %tid
  store i32 %mark, ptr addrspace(1) %slot
  %leave = icmp ugt i32 %j1, %tid
  br i1 %leave, label %tail, label %inner
tail:
  store i32 %i1, ptr addrspace(1) %slot
  br i1 %stop, label %done, label %outer
done:
  ret void
}
