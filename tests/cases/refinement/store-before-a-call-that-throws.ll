; If the callee throws, the caller finds the first value.
; CASE 1 /mismatch/: sed '/store i32 1/d' $S >after.ll; warpcheck validate $S after.ll
; CASE 0: sed 's/^declare void @g()/& nounwind/' $S >before.ll; opt-22 -passes=dse -S before.ll -o after.ll; warpcheck validate before.ll after.ll
declare void @g()
define void @f(ptr noalias %p) {
  store i32 1, ptr %p
  call void @g()
  store i32 2, ptr %p
  ret void
}
