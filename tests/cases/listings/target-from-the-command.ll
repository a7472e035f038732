; A module with no target is laid out as the one that it was compiled for has it.
; CASE 0: amd gfx900 -mtriple=amdgcn-amd-amdhsa $S; warpcheck validate $S k.s
define void @f(ptr addrspace(3) %shared, ptr addrspace(5) %own, i32 %a) {
  store i32 %a, ptr addrspace(3) %shared
  store i32 %a, ptr addrspace(5) %own
  ret void
}
