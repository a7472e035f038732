; A listing's call to a declared function has to pass the same arguments, and may keep nothing in a scratch register.
; CASE 0: amd gfx900 $S; warpcheck validate $S k.s
; CASE 0: amd gfx1200 $S; warpcheck validate $S k.s
; CASE 1 /@report/: amd gfx900 $S; sed -i 's/v_mov_b32_e32 v1, 7/v_mov_b32_e32 v1, 8/' k.s; warpcheck validate $S k.s
; CASE 1: amd gfx900 $S; sed -i 's/v43/v20/' k.s; warpcheck validate $S k.s
; CASE 1: amd gfx900 $S; sed -i '/s_addk_i32 s32/d' k.s; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
declare i32 @report(i32, i32)
declare i32 @pure(i16 signext, <2 x i16>) memory(none) willreturn nounwind
define i32 @f(i32 %a, i16 %b, <2 x i16> %c) {
  %first = call i32 @report(i32 %a, i32 7)
  %second = call i32 @pure(i16 signext %b, <2 x i16> %c)
  %both = xor i32 %first, %second
  %r = add i32 %both, %a
  ret i32 %r
}
