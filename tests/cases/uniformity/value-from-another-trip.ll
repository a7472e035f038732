; Lanes leave the loop on different trips, through a branch that is itself uniform. LLVM 19 to 24git call %4 uniform.
; The values have numbers with gaps, which opt closes.
; CASE 1 /`%3` is called uniform(.*\n)*.*once an atomic addition/: warpcheck check $S --uniformity opt-22 --lanes 2
; CASE 1 /shrunk from/: warpcheck shrink $S --uniformity opt-22 --lanes 2 --out k.ll || warpcheck check k.ll --uniformity opt-22 --lanes 2
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k() {
entry:
  %0 = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head
head:
  %1 = phi i32 [ 0, %entry ], [ 1, %latch ]
  %2 = icmp ule i32 %0, %1
  br i1 %2, label %test, label %latch
test:
  br i1 true, label %exit, label %latch
latch:
  br label %head
exit:
  %4 = add i32 %1, 7
  ret void
}
