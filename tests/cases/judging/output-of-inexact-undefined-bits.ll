; The output's product of undefined bits is always 0 or 6, and the source's is 0 or 3.
; CASE 1,3: warpcheck validate $S $A --samples 2 --solve 0
define i32 @f() {
  %b = and i32 undef, 1
  %r = mul i32 %b, 3
  ret i32 %r
}
; --- after
define i32 @f() {
  %b = and i32 undef, 1
  %r = mul i32 %b, 6
  ret i32 %r
}
