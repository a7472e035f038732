; Recursion is followed for a few calls. The output returns where the second call starts, and not where the last ends.
; CASE 1 /mismatch/: warpcheck validate $S $A
; CASE 0: opt-22 -passes=tailcallelim -S $S -o loop.ll; warpcheck validate $S loop.ll
; CASE 1 /norecurse/: sed 's/(ptr %p) {/(ptr %p) norecurse {/' $S >wrong.ll; warpcheck validate $S wrong.ll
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
; --- after
define ptr @skip_zeros(ptr %p) {
  %word = load i32, ptr %p
  %is_zero = icmp eq i32 %word, 0
  %next = getelementptr i32, ptr %p, i64 1
  %found = select i1 %is_zero, ptr %next, ptr %p
  ret ptr %found
}
