; The loop reads the grid's size, but every block runs, so it waits for none that was left out.
; CASE 1 /^deadlock/: warpcheck check $S --machine reference --threads 1 --groups 2 --samples 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k() {
entry:
  br label %spin
spin:
  %blocks = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %again = icmp ne i32 %blocks, 0
  br i1 %again, label %spin, label %out
out:
  ret void
}
