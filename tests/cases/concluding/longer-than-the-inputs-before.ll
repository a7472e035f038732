; Only an n of 1 shows the difference, and it takes far more work than the inputs before. Each warp has its own allowance,
; which grows with the longest run so far.
; CASE 1 /^mismatch/: warpcheck validate $S $A --threads 4 --lanes 1 --samples 1 --buffer p=0 --solve 0
; CASE 1 /^mismatch/: sed 's/20000, i32 1$/75000, i32 15000/' $S >long.ll; warpcheck validate long.ll $A --threads 1 --samples 1 --buffer p=0 --solve 0
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p, i32 %n) {
entry:
  %is_one = icmp eq i32 %n, 1
  %trips = select i1 %is_one, i32 20000, i32 1
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %trips
  br i1 %again, label %loop, label %out
out:
  %v = zext i1 %is_one to i32
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr i32, ptr %p, i32 %t
  store i32 %v, ptr %at
  ret void
}
; --- after
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr i32, ptr %p, i32 %t
  store i32 0, ptr %at
  ret void
}
