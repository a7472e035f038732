; With an atomic, lanes that share memory are no data race. A difference that the search cannot settle is not skipped.
; CASE 3 /stopped at/: warpcheck validate $S $A --samples 4 --solve 0 --max-states 2
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr addrspace(1) %word) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %old = atomicrmw xchg ptr addrspace(1) %word, i32 %t monotonic
  ret void
}
; --- after
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(ptr addrspace(1) %word) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %v = mul i32 %t, 4096
  %old = atomicrmw xchg ptr addrspace(1) %word, i32 %v monotonic
  ret void
}
