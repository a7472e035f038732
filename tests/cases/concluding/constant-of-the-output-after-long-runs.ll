; The source's inputs use up all the work that they may. Those of the output's constants get more.
; CASE 1 /^mismatch/: warpcheck validate $S $A --lanes 32 --samples 4 --solve 0
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p, i32 noundef %n) {
entry:
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %wide = zext i32 %t to i64
  %a = mul i64 %wide, %wide
  %b = mul i64 %a, %wide
  %c = mul i64 %b, %wide
  %d = mul i64 %c, %wide
  %again = icmp ult i32 %next, 1000
  br i1 %again, label %loop, label %out
out:
  %at = getelementptr i32, ptr %p, i32 %t
  store i32 0, ptr %at
  ret void
}
; --- after
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p, i32 noundef %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr i32, ptr %p, i32 %t
  %is_it = icmp eq i32 %n, 987654321
  %v = zext i1 %is_it to i32
  store i32 %v, ptr %at
  ret void
}
