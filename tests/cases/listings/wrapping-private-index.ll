; Without `inbounds` the address wraps round to the second element. Once the array is in registers, it does not.
; CASE 1 /mismatch/: amd gfx900 $S && warpcheck validate $S k.s --arg i=2147483649
; CASE 0: amd gfx900 $S -disable-promote-alloca-to-vector -disable-promote-alloca-to-lds && warpcheck validate $S k.s --arg i=2147483649
target triple = "amdgcn-amd-amdhsa"
target datalayout = "e-p5:32:32-A5"

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %i) {
  %pair = alloca [2 x i32], addrspace(5)
  store i32 0, ptr addrspace(5) %pair
  %second = getelementptr i32, ptr addrspace(5) %pair, i32 1
  store i32 1, ptr addrspace(5) %second
  %at = getelementptr [2 x i32], ptr addrspace(5) %pair, i32 0, i32 %i
  %v = load i32, ptr addrspace(5) %at
  store i32 %v, ptr addrspace(1) %out
  ret void
}
