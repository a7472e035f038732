; With no samples, the one input stays in the entry and the exit. That is too little for an `ok`.
; CASE 3 /reach only 2 of 5 basic blocks/: warpcheck check $S --machine reference --samples 0 --solve 0
define i32 @f(i32 %x) {
entry:
  %opens = icmp eq i32 %x, 12345
  br i1 %opens, label %one, label %out
one:
  br label %two
two:
  br label %three
three:
  br label %out
out:
  %r = phi i32 [ 0, %entry ], [ 1, %three ]
  ret i32 %r
}
