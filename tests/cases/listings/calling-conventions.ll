; Narrow, wide, packed and stacked arguments, a call, and the registers that a callee has to keep.
; CASE 0: amd gfx900 $S; warpcheck validate $S k.s
; CASE 0: amd gfx1200 $S; warpcheck validate $S k.s
; CASE 0: amd gfx1100 -O0 $S; warpcheck validate $S k.s
; CASE 1: amd gfx900 $S; sed -i 's/v_bfe_i32 v0, v0, 0, 8/v_bfe_u32 v0, v0, 0, 8/' k.s; warpcheck validate $S k.s
; CASE 1 /returns with s33 changed/: amd gfx900 $S; sed -i '/s_mov_b32 s33, s18/s/s18/4/' k.s; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
define signext i8 @narrow(i8 %a, i8 zeroext %b, i1 %c) {
  %sum = add i8 %a, %b
  %r = select i1 %c, i8 %sum, i8 %a
  ret i8 %r
}
define { i64, <3 x i16> } @mixed(i64 %a, <3 x i16> %v, ptr addrspace(3) %p) {
  %x = load i64, ptr addrspace(3) %p
  %wide = mul i64 %a, %x
  %packed = mul <3 x i16> %v, <i16 3, i16 5, i16 7>
  %first = insertvalue { i64, <3 x i16> } poison, i64 %wide, 0
  %r = insertvalue { i64, <3 x i16> } %first, <3 x i16> %packed, 1
  ret { i64, <3 x i16> } %r
}
define i32 @stacked([31 x i32] %in_registers, i32 %a, i32 %b) {
  %r = sub i32 %a, %b
  ret i32 %r
}
define internal i32 @twice(i32 %x) noinline {
  %r = shl i32 %x, 1
  ret i32 %r
}
define i32 @caller(i32 %x) {
  %y = call i32 @twice(i32 %x)
  %r = add i32 %x, %y
  ret i32 %r
}
