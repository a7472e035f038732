; With a size of 0 the loop runs 2^64 times. The other inputs still get their turn, however few samples there are.
; CASE 0: warpcheck validate $S --pass cat
; CASE 0: warpcheck validate $S $S --solve 0
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %out, i64 %size) {
entry:
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %last = add i64 %size, -1
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  call void @llvm.nvvm.barrier0()
  %more = icmp ult i64 %i, %last
  br i1 %more, label %loop, label %done
done:
  %to = getelementptr i64, ptr %out, i32 %id
  store i64 %i, ptr %to
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier0()
