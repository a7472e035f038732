; RUN: llc -mcpu=gfx900 %s -o -
; The atomic optimizer adds a ballot with no convergence token to a function that has tokens, and the verifier aborts:
; "Cannot mix controlled and uncontrolled convergence in the same function."
target triple = "amdgcn-amd-amdhsa"
declare i64 @llvm.amdgcn.ballot.i64(i1)
declare token @llvm.experimental.convergence.entry()
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %sum) convergent {
  %token = call token @llvm.experimental.convergence.entry()
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true) [ "convergencectrl"(token %token) ]
  store i64 %mask, ptr addrspace(1) %out
  %old = atomicrmw add ptr addrspace(1) %sum, i32 1 syncscope("agent") monotonic
  ret void
}
