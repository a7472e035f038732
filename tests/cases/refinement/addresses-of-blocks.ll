; CASE 0: opt-22 -passes=instcombine,simplifycfg -S $S -o after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/i1 %c, ptr/i1 true, ptr/' $S >after.ll; warpcheck validate $S after.ll
define i32 @f(i1 noundef %c) {
  %target = select i1 %c, ptr blockaddress(@f, %one), ptr blockaddress(@f, %two)
  indirectbr ptr %target, [label %one, label %two]
one:
  ret i32 1
two:
  ret i32 2
}
