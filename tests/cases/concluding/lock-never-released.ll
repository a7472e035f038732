; Threads that contend for a lock hang, since its holder leaves with it.
; CASE 1 /^deadlock/: warpcheck check $S --machine reference --threads 2 --samples 1 --max-steps 200000
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %lock) {
entry:
  br label %spin
spin:
  %old = atomicrmw xchg ptr %lock, i32 1 seq_cst
  %is_held = icmp ne i32 %old, 0
  br i1 %is_held, label %spin, label %out
out:
  ret void
}
