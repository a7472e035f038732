; Some inputs reach an instruction that is not modelled, so the listing by itself is not `ok`.
; CASE 0: amd gfx900 $S; warpcheck check k.s
; CASE 3 /v_mystery/: amd gfx900 $S; sed -i 's/^\tglobal_store_dword /\tv_mystery_b32 v0, v0\n&/' k.s; warpcheck check k.s
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  %is_set = icmp ne i32 %n, 0
  br i1 %is_set, label %work, label %done
work:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %n, ptr addrspace(1) %p
  br label %done
done:
  ret void
}
