; A pointer that has strayed into another object gives a callee no right to that one.
; CASE 0: opt-22 -S -passes=licm $S -o after.ll; warpcheck validate $S after.ll
declare i64 @next()
declare void @use(ptr)
define void @f(ptr %p, i1 %again, i64 %far) {
entry:
  br label %loop
loop:
  %step = call i64 @next()
  %near = getelementptr i8, ptr %p, i64 %step
  call void @use(ptr %near)
  %lost = getelementptr i8, ptr %near, i64 %far
  call void @use(ptr %lost)
  br i1 %again, label %loop, label %done
done:
  ret void
}
