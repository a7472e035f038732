; A `freeze` in the source may excuse a listing that reads any register, but not IR that branches on `undef`.
; CASE 1: warpcheck validate $S $A --samples 2 --solve 0
define i32 @f() {
  %v = freeze i32 poison
  ret i32 0
}
; --- after
define i32 @f() {
  br i1 undef, label %one, label %other
one:
  ret i32 0
other:
  ret i32 0
}
