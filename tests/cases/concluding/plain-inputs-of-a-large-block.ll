; However much work a large block takes, it gets the plain inputs. The third of them has an n of 1.
; CASE 1 /^fault/: warpcheck check $S --machine reference --threads 1024 --samples 1 --solve 0
; The very first input gets all the work that a guess may have.
; CASE 1 /^fault/: sed s/', 600$'/', 5000'/ $S >long.ll; warpcheck check long.ll --machine reference --threads 128 --arg n=1 --solve 0
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(i32 noundef %n) {
entry:
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide = zext i32 %t to i64
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %a = mul i64 %wide, %wide
  %b = mul i64 %a, %wide
  %c = mul i64 %b, %wide
  %d = mul i64 %c, %wide
  %again = icmp ult i32 %next, 600
  br i1 %again, label %loop, label %after
after:
  %is_one = icmp eq i32 %n, 1
  br i1 %is_one, label %divide, label %out
divide:
  %zero = sub i32 %n, 1
  %never = udiv i32 1, %zero
  br label %out
out:
  ret void
}
