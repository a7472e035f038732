; No guess gets past the hash, so most of the code is never run.
; CASE 3 /reach only \d+ of \d+ basic blocks/: warpcheck check $S --samples 1 $(warpcheck check --help | grep -q -e --solve && echo --solve 0)
; CASE 0: warpcheck check $S --arg x=1
define i32 @f(i32 %x) {
entry:
  %a = mul i32 %x, 2654435761
  %b = lshr i32 %a, 15
  %c = xor i32 %a, %b
  %h = mul i32 %c, 2246822519
  %opens = icmp eq i32 %h, 305419896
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
