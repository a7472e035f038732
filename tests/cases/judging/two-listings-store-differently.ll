; A clock is not the same as a number, whichever listing stores it. Without floats, a sign bit is not the sign of a zero.
; CASE 3 /not modelled/: amd gfx900 $S; sed 's/s_xor_b32.*/s_memtime s[2:3]/' k.s >b.s; warpcheck validate k.s b.s --threads 1 --samples 2
; CASE 3 /not modelled/: amd gfx900 $S; sed 's/s_xor_b32.*/s_memtime s[2:3]/' k.s >b.s; warpcheck validate b.s k.s --threads 1 --samples 2
; CASE 1 /mismatch/: amd gfx900 $S; sed 's/\(s_xor_b32.*\), 5/\1, 0x80000005/' k.s >b.s; warpcheck validate k.s b.s --threads 1 --arg arg1=5 --samples 2
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %v = xor i32 %n, 5
  store i32 %v, ptr addrspace(1) %out
  ret void
}
