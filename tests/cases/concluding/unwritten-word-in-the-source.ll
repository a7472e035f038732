; If n is 1, the source copies a word that nothing wrote. That is no undefined behaviour, so the input still counts.
; CASE 1 /^mismatch/: warpcheck validate $S $A --threads 1 --samples 1
target triple = "nvptx64-nvidia-cuda"
@tile = addrspace(3) global i32 undef

define ptx_kernel void @k(ptr %p, ptr %q, i32 %n) {
  %is_one = icmp eq i32 %n, 1
  %word = load i32, ptr addrspace(3) @tile
  %v = select i1 %is_one, i32 %word, i32 0
  store i32 %v, ptr %p
  store i32 0, ptr %q
  ret void
}
; --- after
target triple = "nvptx64-nvidia-cuda"
@tile = addrspace(3) global i32 undef

define ptx_kernel void @k(ptr %p, ptr %q, i32 %n) {
  %is_one = icmp eq i32 %n, 1
  %word = load i32, ptr addrspace(3) @tile
  %v = select i1 %is_one, i32 %word, i32 0
  store i32 %v, ptr %p
  %wrong = zext i1 %is_one to i32
  store i32 %wrong, ptr %q
  ret void
}
