; A pointer to shared memory, as an argument and as a variable of a function that is no kernel.
; CASE 0 /3 hold/: ptx $S && warpcheck validate $S k.ptx
; CASE 1 /1 fail/: ptx $S && sed -i 's/cells+4/cells+8/' k.ptx && warpcheck validate $S k.ptx
target triple = "nvptx64-nvidia-cuda"

@cells = addrspace(3) global [4 x i32] undef

define i32 @argument(ptr addrspace(3) %p) {
  %v = load i32, ptr addrspace(3) %p
  ret i32 %v
}

define void @variable(i32 %v) {
  store i32 %v, ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @cells, i32 1)
  ret void
}

; The back end does this on the whole word.
define void @byte(ptr %p, i8 %v) {
  %old = atomicrmw or ptr %p, i8 %v monotonic, align 1
  ret void
}
