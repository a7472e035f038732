; Some inputs hold, but those that get to the unknown intrinsic may hide anything.
; CASE 3 /image/: warpcheck check $S --uniformity opt-22
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, <8 x i32> %image) {
  %is_zero = icmp eq i32 %a, 0
  br i1 %is_zero, label %end, label %odd
odd:
  call void @llvm.amdgcn.image.store.1d.f32.i32(float 1.0, i32 1, i32 %a, <8 x i32> %image, i32 0, i32 0)
  br label %end
end:
  store i32 %a, ptr addrspace(1) %out
  ret void
}
