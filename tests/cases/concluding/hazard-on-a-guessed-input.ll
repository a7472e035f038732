; The pass moves the release out of the loop, which hangs in lockstep. The first guess takes no lock, and a later one does.
; CASE 1 /makes lockstep hang/: warpcheck validate $S $A --threads 2 --samples 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %lock, i32 %n) {
entry:
  %first = atomicrmw xchg ptr %lock, i32 0 seq_cst
  call void @llvm.nvvm.barrier0()
  %skips = icmp eq i32 %n, 0
  br i1 %skips, label %done, label %try
try:
  %old = atomicrmw xchg ptr %lock, i32 1 seq_cst
  %is_held = icmp ne i32 %old, 0
  br i1 %is_held, label %latch, label %release
release:
  %last = atomicrmw xchg ptr %lock, i32 0 seq_cst
  br label %latch
latch:
  br i1 %is_held, label %try, label %done
done:
  ret void
}
; --- after
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %lock, i32 %n) {
entry:
  %first = atomicrmw xchg ptr %lock, i32 0 seq_cst
  call void @llvm.nvvm.barrier0()
  %skips = icmp eq i32 %n, 0
  br i1 %skips, label %done, label %try
try:
  %old = atomicrmw xchg ptr %lock, i32 1 seq_cst
  %is_held = icmp ne i32 %old, 0
  br i1 %is_held, label %try, label %release
release:
  %last = atomicrmw xchg ptr %lock, i32 0 seq_cst
  br label %done
done:
  ret void
}
