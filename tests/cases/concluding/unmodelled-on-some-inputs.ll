; Most inputs hold, but some get to code that is not modelled. They are not simply skipped.
; CASE 3: warpcheck check $S --machine reference --threads 1 --samples 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(i32 %n) {
entry:
  %is_one = icmp eq i32 %n, 1
  br i1 %is_one, label %strange, label %out
strange:
  call void asm sideeffect "frobnicate;", ""()
  br label %out
out:
  ret void
}
