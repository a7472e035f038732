; If x is 1, the output reads more pages between the source's two words than a buffer may have, and returns another value.
; That input cannot be judged, and is not simply skipped.
; CASE 3 /more memory than a buffer may grow to/: warpcheck validate $S $A --samples 1
define i32 @f(ptr %p, i32 noundef %x) {
  %far = getelementptr i8, ptr %p, i64 4000000
  store i32 1, ptr %p
  store i32 1, ptr %far
  ret i32 0
}
; --- after
define i32 @f(ptr %p, i32 noundef %x) {
entry:
  %far = getelementptr i8, ptr %p, i64 4000000
  store i32 1, ptr %p
  store i32 1, ptr %far
  %is_one = icmp eq i32 %x, 1
  br i1 %is_one, label %walk, label %out
walk:
  %offset = phi i64 [ 0, %entry ], [ %next, %walk ]
  %at = getelementptr i8, ptr %p, i64 %offset
  %word = load i32, ptr %at
  %next = add i64 %offset, 1024
  %again = icmp ult i64 %next, 600000
  br i1 %again, label %walk, label %out
out:
  %r = phi i32 [ 0, %entry ], [ %word, %walk ]
  ret i32 %r
}
