; Every input that takes the branch divides by zero. Those that go round it, on one warp or on a block, excuse nothing.
; CASE 1 /^fault/: warpcheck check $S --machine reference --samples 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p, i32 %n) {
entry:
  %skips = icmp eq i32 %n, 0
  br i1 %skips, label %out, label %divide
divide:
  %zero = sub i32 %n, %n
  %q = udiv i32 1, %zero
  store i32 %q, ptr %p
  br label %out
out:
  ret void
}
