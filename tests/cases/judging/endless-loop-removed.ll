; Without `mustprogress`, a loop that never ends has to stay. It ends unless %n is 0.
; CASE 1: warpcheck validate $S $A --lanes 1 --samples 4 --solve 0
define void @f(i32 noundef %n) {
entry:
  %stays = icmp eq i32 %n, 0
  br label %loop
loop:
  br i1 %stays, label %loop, label %done
done:
  ret void
}
; --- after
define void @f(i32 noundef %n) {
  ret void
}
