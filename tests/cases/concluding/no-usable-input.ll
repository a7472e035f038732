; The source has undefined behaviour on every input, so nothing was compared.
; CASE 3 /No input ran without such a failure/: warpcheck validate $S $S --arg y=0 --samples 1
define i32 @f(i32 %x, i32 %y) {
  %q = udiv i32 %x, %y
  ret i32 %q
}
