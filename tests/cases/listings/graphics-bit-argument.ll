; Such an argument is passed on the stack, and not in a register as in other conventions.
; CASE 3 /`i1` argument/: amd gfx900 $S; warpcheck validate $S k.s
; CASE 0: sed 's/^define amdgpu_gfx/define/' $S >plain.ll; amd gfx900 plain.ll; warpcheck validate plain.ll k.s
target triple = "amdgcn-amd-amdpal"
define amdgpu_gfx i32 @f(i1 %which, i32 %a, i32 %b) {
  %r = select i1 %which, i32 %a, i32 %b
  ret i32 %r
}
