; No pass here is wrong: constant memory is never written, private memory is not shared, and the LDS is laid out late.
; CASE 0,3: opt-22 -S -passes=instcombine,atomic-expand,amdgpu-codegenprepare $S -o after.ll; warpcheck validate $S after.ll
; CASE 3 /removed or changed/: opt-22 -S -passes=amdgpu-lower-module-lds $S -o after.ll; warpcheck validate $S after.ll --kernel shared
target triple = "amdgcn-amd-amdhsa"
@flag = addrspace(3) global i32 poison
define void @constant(ptr addrspace(4) %p) {
  store i32 1, ptr addrspace(4) %p
  ret void
}
define i32 @own(ptr addrspace(5) %p) {
  %seen = load atomic i32, ptr addrspace(5) %p seq_cst, align 4
  %old = atomicrmw add ptr addrspace(5) %p, i32 %seen seq_cst
  ret i32 %old
}
define void @shared() {
  store i32 1, ptr addrspace(3) @flag
  ret void
}
define amdgpu_kernel void @k() {
  call void @shared()
  ret void
}
