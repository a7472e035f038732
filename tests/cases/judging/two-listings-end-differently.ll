; Each edit changes the second listing on the input 0 alone, so skipping that input would give `ok`.
; CASE 1 /deadlock/: amd gfx900 $S; sed 's/^.*s_xor_b32/s_cmp_eq_u32 s2, 0\n.Lspin:\ns_cbranch_scc1 .Lspin\n&/' k.s >b.s; warpcheck validate k.s b.s --threads 1 --samples 4 --max-steps 1000
; CASE 1: amd gfx900 $S; sed 's/^.*s_xor_b32/s_cmp_eq_u32 s2, 0\ns_cbranch_scc0 .Lon\ns_trap 2\n.Lon:\n&/' k.s >b.s; warpcheck validate k.s b.s --threads 1 --samples 4
; CASE 3 /--max-steps/: amd gfx900 $S; sed 's/^.*s_xor_b32/s_cmp_eq_u32 s2, 0\ns_cbranch_scc0 .Lon\ns_mov_b32 s3, 0\n.Lcount:\ns_add_u32 s3, s3, 1\ns_branch .Lcount\n.Lon:\n&/' k.s >b.s; warpcheck validate k.s b.s --threads 1 --samples 4 --max-steps 100
; CASE 3 /s_unheard_of/: amd gfx900 $S; sed 's/^.*s_xor_b32/s_cmp_eq_u32 s2, 0\ns_cbranch_scc0 .Lon\ns_unheard_of\n.Lon:\n&/' k.s >b.s; warpcheck validate k.s b.s --threads 1 --samples 4
; CASE 3 /s_unheard_of/: amd gfx900 $S; sed 's/^.*s_xor_b32/s_cmp_eq_u32 s2, 0\ns_cbranch_scc0 .Lon\ns_unheard_of\n.Lon:\n&/' k.s >b.s; warpcheck validate b.s k.s --threads 1 --samples 4
; That one listing traps there does not make the other's unknown instruction a trap too.
; CASE 3 /s_unheard_of/: amd gfx900 $S; sed 's/^.*s_xor_b32/s_cmp_eq_u32 s2, 0\ns_cbranch_scc0 .Lon\ns_trap 2\n.Lon:\n&/' k.s >a.s; sed 's/s_trap 2/s_unheard_of/' a.s >b.s; warpcheck validate a.s b.s --threads 1 --samples 4
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
  %v = xor i32 %n, 5
  store i32 %v, ptr addrspace(1) %out
  ret void
}
