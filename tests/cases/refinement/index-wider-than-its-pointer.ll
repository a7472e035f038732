; Under `inbounds` an index has to keep its value when it is cut to the pointer's width, or the result is poison.
; CASE 0: opt-22 -S -passes=instcombine $S -o after.ll; grep -q 'trunc nsw' after.ll && warpcheck validate $S after.ll
; CASE 1: sed 's/getelementptr inbounds/getelementptr/' $S >before.ll; warpcheck validate before.ll $S
; CASE 1: sed 's/getelementptr inbounds/getelementptr/' $S >before.ll; sed 's/getelementptr inbounds/getelementptr nuw/' $S >after.ll; warpcheck validate before.ll after.ll
target datalayout = "p:32:32"
define i1 @f(ptr %p, i64 %n) {
  %end = getelementptr inbounds i8, ptr %p, i64 %n
  %is_start = icmp eq ptr %end, %p
  ret i1 %is_start
}
