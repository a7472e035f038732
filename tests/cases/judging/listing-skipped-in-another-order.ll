; If lane 0 wins the store, the edited listing branches on an undefined register. The source reads unwritten memory, so
; that input shows nothing, and does not count as one that holds.
; CASE 3 /no input was usable/: amd gfx900 $S; sed 's/^.*s_endpgm/global_load_dword v7, v1, s[0:1]\ns_waitcnt vmcnt(0)\nv_cmp_eq_u32 vcc, 0, v7\ns_cbranch_vccz .Lend\nv_cmp_eq_u32 vcc, 0, v9\ns_cbranch_vccz .Lend\n.Lend:\n&/' k.s >b.s; warpcheck validate $S b.s --threads 2 --samples 2 --solve 0 --all-schedules
; Nor does it lift the doubt about an order that runs out of steps.
; CASE 3 /--max-steps/: amd gfx900 $S; sed 's/^.*s_endpgm/global_load_dword v7, v1, s[0:1]\ns_waitcnt vmcnt(0)\nv_cmp_eq_u32 vcc, 0, v7\ns_movk_i32 s7, 200\ns_cbranch_vccz .Lcount\nv_cmp_eq_u32 vcc, 0, v9\ns_cbranch_vccz .Lcount\n.Lcount:\ns_sub_u32 s7, s7, 1\ns_cbranch_scc0 .Lcount\n&/' k.s >b.s; warpcheck validate $S b.s --threads 2 --samples 2 --solve 0 --all-schedules --max-steps 10
target triple = "amdgcn-amd-amdhsa"
@word = internal addrspace(3) global i32 undef
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %unused = load volatile i32, ptr addrspace(3) @word
  store i32 %t, ptr addrspace(1) %out
  ret void
}
