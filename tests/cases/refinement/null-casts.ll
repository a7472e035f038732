; On AMDGPU, flat null is -1 in shared memory, where 0 is an address.
; CASE 0: warpcheck validate $S $A
target datalayout="p3:32:32"
target triple = "amdgcn-amd-amdhsa"
define i32 @f() {
  %p = addrspacecast ptr null to ptr addrspace(3)
  %i = ptrtoint ptr addrspace(3) %p to i32
  ret i32 %i
}
; --- after
target datalayout="p3:32:32"
target triple = "amdgcn-amd-amdhsa"
define i32 @f() {
  ret i32 -1
}
