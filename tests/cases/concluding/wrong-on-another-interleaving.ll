; The output is wrong only if thread 1 overtakes thread 0, which takes a search. And only if n is 1, as on the third input.
; CASE 1 /^mismatch/: warpcheck validate $S $A --threads 2 --samples 6 --buffer p=7
; CASE 1 /^mismatch/: warpcheck validate $S $A --threads 2 --samples 3 --buffer p=7 --all-schedules
; CASE 1 /^mismatch/: warpcheck validate $S $A --threads 2 --samples 0 --buffer p=7 --arg n=1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %old = atomicrmw xchg ptr %p, i32 %t seq_cst
  %mine = getelementptr i32, ptr %p, i32 %t
  %slot = getelementptr i32, ptr %mine, i32 1
  store i32 %old, ptr %slot
  ret void
}
; --- after
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %old = atomicrmw xchg ptr %p, i32 %t seq_cst
  %mine = getelementptr i32, ptr %p, i32 %t
  %slot = getelementptr i32, ptr %mine, i32 1
  %is_first = icmp eq i32 %t, 0
  %is_late = icmp eq i32 %old, 1
  %is_one = icmp eq i32 %n, 1
  %overtaken = and i1 %is_first, %is_late
  %is_wrong = and i1 %overtaken, %is_one
  %v = select i1 %is_wrong, i32 99, i32 %old
  store i32 %v, ptr %slot
  ret void
}
