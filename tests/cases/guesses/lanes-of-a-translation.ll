; The block's size is that of --lanes, in a translation too.
; CASE 0: warpcheck lower $S --to simt --lanes 4 >k.simt; warpcheck run k.simt --json | grep -F '[4,4,4,4,0'
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %n = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %p = getelementptr i32, ptr %out, i32 %t
  store i32 %n, ptr %p
  ret void
}
