; Each thread reads its neighbour's word with nothing between. Races are looked for unasked, and only lockstep orders this one.
; CASE 1 /^race/: warpcheck check $S --threads 2 --machine barriers --samples 1
; CASE 1 /^race/: warpcheck check $S --threads 2 --machine reference --samples 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %other = xor i32 %t, 1
  %mine = getelementptr i32, ptr %p, i32 %t
  %theirs = getelementptr i32, ptr %p, i32 %other
  %v = load i32, ptr %theirs
  %w = add i32 %v, 1000
  store i32 %w, ptr %mine
  ret void
}
