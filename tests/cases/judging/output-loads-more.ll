; A listing may round a load up to a word. IR may not: the caller may pass one byte.
; CASE 1 /mismatch/: warpcheck validate $S $A --samples 2 --solve 0
define i8 @f(ptr align 4 %p) {
  %v = load i8, ptr %p
  ret i8 %v
}
; --- after
define i8 @f(ptr align 4 %p) {
  %w = load i16, ptr %p, align 1
  %v = load i8, ptr %p
  ret i8 %v
}
