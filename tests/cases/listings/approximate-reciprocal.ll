; A bare reciprocal is a right division only where the source allows an approximation.
; CASE 0: amd gfx900 $S; warpcheck validate $S k.s
; CASE 0: sed 's/fdiv/fdiv afn/' $S >fast.ll; amd gfx900 fast.ll; warpcheck validate fast.ll k.s
; CASE 1: sed 's/fdiv/fdiv afn/' $S >fast.ll; amd gfx900 fast.ll; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
define float @f(float %x) {
  %r = fdiv float 1.0, %x
  ret float %r
}
