; Where n is 0 the run ends before the store. That is no input on which the store is free of races.
; CASE 1 /^race/: warpcheck check $S --threads 2 --machine barriers
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %g, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %q = udiv i32 1, %n
  %v = add i32 %q, %t
  store i32 %v, ptr %g
  ret void
}
