; A source that reads unwritten memory excuses a listing's use of an undefined value, and no other trap.
; CASE 1: amd gfx900 $S; sed 's/^.*s_endpgm/s_trap 2\n&/' k.s >b.s; warpcheck validate $S b.s --threads 1 --samples 2 --solve 0
target triple = "amdgcn-amd-amdhsa"
@word = internal addrspace(3) global i32 undef
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %v = load volatile i32, ptr addrspace(3) @word
  store i32 5, ptr addrspace(1) %out
  ret void
}
