; Only a divisor of 0 fails. The other inputs get past the division, and then need more memory than a guess may have.
; CASE 0,3 /warning: k: fault/: warpcheck check $S --threads 32 --machine stack
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %out, i32 %divisor) {
entry:
  %quotient = udiv i32 7, %divisor
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  br label %loop
loop:
  %i = phi i32 [%id, %entry], [%next, %loop]
  %at = getelementptr [65536 x i32], ptr %out, i32 %i
  store i32 %quotient, ptr %at
  %next = add i32 %i, 32
  %more = icmp ult i32 %next, 4096
  br i1 %more, label %loop, label %end
end:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
