; The output is wrong in row 100, which no guessed block has. The source reads no id along y at all.
; CASE 3 /only the output reads an id along y/: warpcheck validate $S $A --samples 1
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr i32, ptr %p, i32 %x
  store i32 %x, ptr %at
  ret void
}
; --- after
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr %p) {
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %is_far = icmp eq i32 %y, 100
  %v = select i1 %is_far, i32 77, i32 %x
  %at = getelementptr i32, ptr %p, i32 %x
  store i32 %v, ptr %at
  ret void
}
