; Reductions, writes to one lane, dot products and float atomics hold, and each tells a neighbouring instruction apart.
; CASE 0: amd gfx1100 $S; warpcheck validate $S k.s
; CASE 1 /4 fail/: amd gfx1100 $S; sed -i 's/s_min_u32/s_min_i32/; s/v_writelane_b32 v0, s0, 3/v_writelane_b32 v0, s0, 4/; s/v_dot4_u32_u8/v_dot8_u32_u4/; s/v_sad_u16/v_sad_u8/' k.s; warpcheck validate $S k.s
; CASE 3 /results differ/: amd gfx1100 $S; sed -i 's/ds_max_f32/ds_min_f32/' k.s; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdpal"
define i32 @least(i32 %a) {
  %r = call i32 @llvm.amdgcn.wave.reduce.umin.i32(i32 %a, i32 0)
  ret i32 %r
}
define amdgpu_cs float @one_lane(i32 inreg %a, i32 %old) {
  %r = call i32 @llvm.amdgcn.writelane.i32(i32 %a, i32 3, i32 %old)
  %bits = bitcast i32 %r to float
  ret float %bits
}
define i32 @dot(i32 %a, i32 %b, i32 %c) {
  %r = call i32 @llvm.amdgcn.udot4(i32 %a, i32 %b, i32 %c, i1 false)
  ret i32 %r
}
define i32 @distance(i32 %a, i32 %b, i32 %c) {
  %r = call i32 @llvm.amdgcn.sad.u16(i32 %a, i32 %b, i32 %c)
  ret i32 %r
}
define void @largest(ptr addrspace(3) %p, float %a) {
  %old = atomicrmw fmax ptr addrspace(3) %p, float %a monotonic
  ret void
}
declare i32 @llvm.amdgcn.wave.reduce.umin.i32(i32, i32)
declare i32 @llvm.amdgcn.writelane.i32(i32, i32, i32)
declare i32 @llvm.amdgcn.udot4(i32, i32, i32, i1)
declare i32 @llvm.amdgcn.sad.u16(i32, i32, i32)
