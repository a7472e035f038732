; An exception gets to the same pad before and after inlining. A difference in what it does there is never `ok`.
; CASE 0: opt-22 -passes=inline,simplifycfg -S $S -o after.ll; warpcheck validate $S after.ll --kernel f
; CASE 3 /results differ/: sed 's/store i32 1, /store i32 2, /' $S >after.ll; warpcheck validate $S after.ll --kernel f
; CASE 3 /results differ/: sed 's/catch ptr @error/catch ptr @other/' $S >after.ll; warpcheck validate $S after.ll --kernel f
; CASE 3 /results differ/: sed 's/resume .* %outer/ret i32 0/' $S >after.ll; warpcheck validate $S after.ll --kernel f
; CASE 3 /personality/: sed 's/@personality/@another/' $S >after.ll; warpcheck validate $S after.ll --kernel f
@error = external constant ptr
@other = external constant ptr
declare i32 @work(i32)
declare i32 @personality(...)
declare i32 @llvm.eh.typeid.for.p0(ptr)
define internal i32 @guarded(i32 %x, ptr noalias %flag) personality ptr @personality {
  %y = invoke i32 @work(i32 %x) to label %done unwind label %clean
done:
  ret i32 %y
clean:
  %inner = landingpad { ptr, i32 } cleanup
  store i32 1, ptr %flag
  resume { ptr, i32 } %inner
}
define i32 @f(i32 %x, ptr noalias %flag) personality ptr @personality {
  %y = invoke i32 @guarded(i32 %x, ptr %flag) to label %done unwind label %pad
done:
  ret i32 %y
pad:
  %outer = landingpad { ptr, i32 } cleanup catch ptr @error
  %selector = extractvalue { ptr, i32 } %outer, 1
  %id = call i32 @llvm.eh.typeid.for.p0(ptr @error)
  %is_error = icmp eq i32 %selector, %id
  br i1 %is_error, label %caught, label %pass
caught:
  ret i32 -1
pass:
  resume { ptr, i32 } %outer
}
