; llc rounds to a float first. That lands on a tie, which then goes the wrong way.
; CASE 1 /0x4b80.*0x4b81/: amd gfx900 $S && warpcheck validate $S k.s --arg x=16842753
target triple = "amdgcn-amd-amdhsa"

define bfloat @f(i32 %x) {
  %r = sitofp i32 %x to bfloat
  ret bfloat %r
}
