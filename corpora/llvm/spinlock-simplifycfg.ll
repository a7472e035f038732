; A lock that finishes in lockstep, until `opt -passes=simplifycfg` moves the unlock out of the loop.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  %lock = getelementptr i32, ptr addrspace(1) %out, i32 32
  br label %try
try:
  %old = atomicrmw xchg ptr addrspace(1) %lock, i32 1 seq_cst
  %won = icmp eq i32 %old, 0
  br i1 %won, label %inside, label %meet
inside:
  store i32 9, ptr addrspace(1) %slot
  %rel = atomicrmw xchg ptr addrspace(1) %lock, i32 0 seq_cst
  br label %meet
meet:
  %finished = phi i1 [ true, %inside ], [ false, %try ]
  br i1 %finished, label %done, label %try
done:
  ret void
}
