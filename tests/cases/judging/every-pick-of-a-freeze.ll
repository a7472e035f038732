; The output is right if its `freeze` picks 0, and wrong for any other pick.
; CASE 1 /mismatch/: warpcheck validate $S $A --samples 2 --solve 0
define i32 @f() {
  ret i32 0
}
; --- after
define i32 @f() {
  %v = freeze i32 poison
  ret i32 %v
}
