; Nothing writes the global, so the load may go. And where the sign of a zero counts nowhere, it counts on no stack.
; CASE 0,3: opt-22 -S -passes='globalopt,default<O2>' $S -o after.ll; warpcheck validate $S after.ll --kernel reads
; CASE 0,3: opt-22 -S -passes='default<O2>' $S -o after.ll; warpcheck validate $S after.ll --kernel magnitude
@never_written = internal global i32 5
define i32 @reads() {
  %r = load atomic i32, ptr @never_written acquire, align 4
  ret i32 %r
}
define float @magnitude(float %a) "no-signed-zeros-fp-math"="true" {
entry:
  %slot = alloca float
  store float %a, ptr %slot
  %below = fcmp nnan nsz olt float %a, 0.0
  br i1 %below, label %flip, label %done
flip:
  %flipped = fneg nnan nsz float %a
  store float %flipped, ptr %slot
  br label %done
done:
  %r = load float, ptr %slot
  ret float %r
}
