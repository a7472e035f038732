; The source's own inputs are all unusable. One that only the output suggests is no ground for an `ok`.
; CASE 3 /no input was usable/: warpcheck validate $S $A --samples 1 --solve 0
define i32 @f(i32 %x) {
  %h = mul i32 %x, 1000003
  %is_it = icmp eq i32 %h, 777002331
  call void @llvm.assume(i1 %is_it)
  ret i32 %x
}
; --- after
define i32 @f(i32 %x) {
  ret i32 777
}
