; An intrinsic that is a fence counts as one.
; CASE 3 /only the source has/: sed '/^  call/d' $S >b.ll; warpcheck validate $S b.ll
; CASE 0: warpcheck validate $S $S
target triple = "nvptx64-nvidia-cuda"
declare void @llvm.nvvm.membar.gl()
define void @f(ptr %data, ptr %flag) {
  store i32 1, ptr %data
  call void @llvm.nvvm.membar.gl()
  store i32 1, ptr %flag
  ret void
}
