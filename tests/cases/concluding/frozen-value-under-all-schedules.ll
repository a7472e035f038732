; Threads share memory and the source freezes poison. A search would follow only one of its values.
; CASE 3 /the source leaves a value open/: warpcheck validate $S $S --threads 2 --samples 0 --all-schedules
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %any = freeze i32 poison
  %v = add i32 %any, %t
  %old = atomicrmw xchg ptr %p, i32 %v seq_cst
  ret void
}
