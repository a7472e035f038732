; The product may be rounded to a half by itself. That is no leave to drop the sum.
; CASE 0: warpcheck validate $S $A
; CASE 1: sed 's/fadd/fsub/' $A | warpcheck validate $S -
define half @f(half noundef %a, half noundef %b, half noundef %c) {
  %r = call half @llvm.fmuladd.f16(half %a, half %b, half %c)
  ret half %r
}

declare half @llvm.fmuladd.f16(half, half, half)
; --- after
define half @f(half noundef %a, half noundef %b, half noundef %c) {
  %product = fmul half %a, %b
  %r = fadd half %product, %c
  ret half %r
}
