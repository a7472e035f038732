; The first division fails on many inputs, but not on all. The second, which is met later, fails on all that get to it.
; CASE 1 /^fault/: warpcheck check $S --machine reference --lanes 1 --samples 4
define i32 @f(i32 %x) {
entry:
  %is_rare = icmp eq i32 %x, 987654
  br i1 %is_rare, label %rare, label %usual
usual:
  %odd = and i32 %x, 1
  %sometimes = udiv i32 1, %odd
  ret i32 %sometimes
rare:
  %zero = sub i32 %x, %x
  %never = udiv i32 1, %zero
  ret i32 %never
}
