; The last store races on every input, and the first only unless n is 0. That warning must not hide the finding.
; CASE 1 /^race/: sed 's/icmp eq/icmp ne/' $S > k.ll; warpcheck check k.ll --threads 2 --machine barriers
; An input with more conflicts than are kept does not show that the last store is free of them.
; CASE 1 /^race/: awk '/^  store.*%p$/ { for (n = 0; n < 20; n++) print } 1' $S > k.ll; warpcheck check k.ll --threads 2 --machine barriers
; CASE 0 /warning/: sed '/^  store.*%last/d' $S > k.ll; warpcheck check k.ll --threads 2 --machine barriers
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr noalias %g, ptr noalias %last, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_apart = icmp eq i32 %n, 0
  %i = select i1 %is_apart, i32 %t, i32 0
  %p = getelementptr i32, ptr %g, i32 %i
  store i32 %t, ptr %p
  store i32 %t, ptr %last
  ret void
}
