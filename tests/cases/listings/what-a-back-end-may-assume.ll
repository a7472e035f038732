; Each function is right, by a rule of the back end or of the hardware that its IR does not spell out.
; CASE 0: amd gfx1100 $S; warpcheck validate $S k.s
; CASE 0: amd gfx1030 -mattr=+architected-sgprs $S; warpcheck validate $S k.s --kernel group
target triple = "amdgcn-amd-amdhsa"
define half @sine(half %a) {
  %r = call half @llvm.sin.f16(half %a)
  ret half %r
}
define <2 x half> @one_divisor(half %a, half %b, half %by) {
  %x = fdiv arcp half %a, %by
  %y = fdiv arcp half %b, %by
  %first = insertelement <2 x half> poison, half %x, i32 0
  %both = insertelement <2 x half> %first, half %y, i32 1
  ret <2 x half> %both
}
define <2 x half> @clamped_pair(float %a, float %b) {
  %pair = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %a, float %b)
  %above = call <2 x half> @llvm.maxnum.v2f16(<2 x half> %pair, <2 x half> zeroinitializer)
  %r = call <2 x half> @llvm.minnum.v2f16(<2 x half> %above, <2 x half> <half 1.0, half 1.0>)
  ret <2 x half> %r
}
define float @neither_arm_is_nan(float %a, float %b) {
  %less = fcmp ule float %a, %b
  %r = select nnan nsz i1 %less, float %a, float %b
  ret float %r
}
define i32 @uniform_selectors(i32 %a, i32 %low, i32 %high) {
  %r = call i32 @llvm.amdgcn.permlane16.i32(i32 %a, i32 %a, i32 %low, i32 %high, i1 false, i1 false)
  ret i32 %r
}
define amdgpu_kernel void @group(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workgroup.id.x()
  store i32 %id, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @whole_wave(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %all = call i32 @llvm.amdgcn.set.inactive.i32(i32 %id, i32 0)
  %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %all, i32 273, i32 15, i32 15, i1 false)
  %sum = add i32 %left, %all
  %r = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %sum)
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %r, ptr addrspace(1) %to
  ret void
}
