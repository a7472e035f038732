; The output is wrong for one value, which only its own constants suggest.
; CASE 1 /^mismatch/: warpcheck validate $S $A --samples 1 --solve 0
define i32 @f(i32 %x) {
  ret i32 %x
}
; --- after
define i32 @f(i32 %x) {
  %is_it = icmp eq i32 %x, 987654321
  %r = select i1 %is_it, i32 0, i32 %x
  ret i32 %r
}
