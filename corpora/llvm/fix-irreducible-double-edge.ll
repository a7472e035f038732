; RUN: opt-22 -S -passes=fix-irreducible,unify-loop-exits,structurizecfg %s -o %t
; out[0] should be 1. LLVM 22 redirects only one of the two edges from %p to %q, so the cycle stays irreducible, and
; structurizecfg then skips %q.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
start:
  br i1 true, label %p, label %q
p:
  br i1 false, label %q, label %q
q:
  store i32 1, ptr addrspace(1) %out
  br i1 true, label %done, label %p
done:
  ret void
}
