; The only acquire is lost. A switch that chooses no ordering is no excuse.
; CASE 3 /acquire/: sed 's/flag acquire/flag monotonic/' $S >b.ll; warpcheck validate $S b.ll
; CASE 0: warpcheck validate $S $S
define i32 @f(ptr %flag, i32 %x) {
  %v = load atomic i32, ptr %flag acquire, align 4
  switch i32 %x, label %other [ i32 1, label %one
                                i32 2, label %one ]
one:
  ret i32 %v
other:
  ret i32 0
}
