; The source never ends on 0, and is not bound to make progress. The output may not return there.
; CASE 1 /^mismatch/: warpcheck validate $S $A --samples 1
define i32 @f(i32 %x) {
entry:
  %is_zero = icmp eq i32 %x, 0
  br i1 %is_zero, label %spin, label %out
spin:
  br label %spin
out:
  ret i32 %x
}
; --- after
define i32 @f(i32 %x) {
  ret i32 %x
}
