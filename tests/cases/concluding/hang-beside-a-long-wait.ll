; With a mode of 0 the loop never ends. On other inputs threads contend until the steps run out, which excuses no hang.
; CASE 1 /^deadlock/: warpcheck check $S --machine reference --threads 2 --samples 1 --max-steps 100000 --solve 0
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %word, i32 %mode) {
entry:
  %is_stuck = icmp eq i32 %mode, 0
  br i1 %is_stuck, label %stuck, label %wait
stuck:
  br label %stuck
wait:
  %trips = phi i32 [ 0, %entry ], [ %next, %wait ]
  %next = add i32 %trips, 1
  %old = atomicrmw xchg ptr %word, i32 %next seq_cst
  %again = icmp ne i32 %old, -77
  br i1 %again, label %wait, label %out
out:
  ret void
}
