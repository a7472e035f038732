; LLVM knows OpenCL's functions by their names, so a call that it folds is no miscompile.
; CASE 3 /LLVM knows/: warpcheck validate $S $A
declare float @_Z4pownfi(float, i32)
define float @f(float %x) {
  %r = call float @_Z4pownfi(float %x, i32 1)
  ret float %r
}
; --- after
define float @f(float %x) {
  ret float %x
}
