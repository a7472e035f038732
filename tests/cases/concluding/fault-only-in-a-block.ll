; A block fails at the second division whenever it gets there, and may go round it. One warp always fails at the first,
; which a block gets past. So no run of one warp vouches for the code.
; CASE 1 /^fault/: warpcheck check $S --machine reference --samples 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(i32 %n) {
entry:
  %threads = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %pairs = lshr i32 %threads, 6
  %sometimes = udiv i32 1, %pairs
  br label %next
next:
  %skips = trunc i32 %n to i1
  br i1 %skips, label %out, label %divide
divide:
  %zero = sub i32 %n, %n
  %never = udiv i32 1, %zero
  br label %out
out:
  ret void
}
