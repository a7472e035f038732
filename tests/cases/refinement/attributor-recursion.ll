; The Attributor takes the argument of the recursive call for its result. `main` returns 7 before the pass, and 0 after it.
; CASE 1 /mismatch/: opt-22 -passes=attributor -S $S -o after.ll; warpcheck validate $S after.ll
define ptr @skip_zeros(ptr %p) {
  %word = load i32, ptr %p
  %is_zero = icmp eq i32 %word, 0
  br i1 %is_zero, label %further, label %done
further:
  %next = getelementptr i32, ptr %p, i64 1
  %found = call ptr @skip_zeros(ptr %next)
  ret ptr %found
done:
  ret ptr %p
}

@words = global [3 x i32] [i32 0, i32 0, i32 7]

define i32 @main() {
  %first = call ptr @skip_zeros(ptr @words)
  %word = load volatile i32, ptr %first
  ret i32 %word
}
