; An instruction that is not known costs the verdict only where the wave gets to it.
; CASE 0: amd gfx900 $S; sed -i 's/s_endpgm/&\n v_cubeid_f32 v0, v0/' k.s; warpcheck validate $S k.s
; CASE 3 /v_cubeid_f32/: amd gfx900 $S; sed -i 's/s_endpgm/v_cubeid_f32 v0, v0\n&/' k.s; warpcheck validate $S k.s
; CASE 3 /v_cubeid_f32/: amd gfx900 $S; sed -i 's/s_endpgm/v_cubeid_f32 v0, v0\n&/' k.s; warpcheck check k.s
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %t, ptr addrspace(1) %p
  ret void
}
