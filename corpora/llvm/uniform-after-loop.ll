; RUN: opt -passes='print<uniformity>' -disable-output %s
; RUN: llc -mcpu=gfx900 %s -o -
; Lane 0 leaves the loop on its first trip and lane 1 on its second. The branch that leaves is uniform, but only some lanes
; get to it on each trip. The analysis finds no divergent exit and calls %v uniform, so the atomic optimizer multiplies
; one lane's %v by the number of lanes. On two lanes out[0] should be 7 + 8 = 15.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head
head:
  %n = phi i32 [ 0, %entry ], [ %next, %latch ]
  %ready = icmp ule i32 %lane, %n
  br i1 %ready, label %test, label %latch
test:
  %leave = icmp uge i32 %n, %a
  br i1 %leave, label %exit, label %latch
latch:
  %next = add i32 %n, 1
  br label %head
exit:
  %v = add i32 %n, 7
  %old = atomicrmw add ptr addrspace(1) %out, i32 %v syncscope("agent") monotonic
  ret void
}
