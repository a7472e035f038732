; A pixel shader gets no register for an input that it does not use, and v0 and v1 are taken if it uses none of the first.
; CASE 0: amd gfx900 -mtriple=amdgcn-amd-amdpal $S; warpcheck validate $S k.s
; CASE 0: amd gfx1200 -mtriple=amdgcn-amd-amdpal $S; warpcheck validate $S k.s
; CASE 1 /2 fail/: amd gfx900 -mtriple=amdgcn-amd-amdpal $S; sed -i s/v_sub_f32/v_subrev_f32/ k.s; warpcheck validate $S k.s
define amdgpu_ps float @skips(float %unused, float %a, <2 x float> %spare, float %b) {
  %r = fsub float %a, %b
  ret float %r
}
define amdgpu_ps float @late(float, float, float, float, float, float, float, float %a, float %b) {
  %r = fsub float %a, %b
  ret float %r
}
