; llc 22 moves the load out of the loop, past the barrier that lets the other wave overwrite its word.
; CASE 1 /^mismatch/: amd gfx900 $S; warpcheck validate $S k.s --threads 128
; CASE 0: amd gfx900 -disable-machine-sink $S; warpcheck validate $S k.s --threads 128
target triple = "amdgcn-amd-amdhsa"
@box = internal addrspace(3) global i32 undef
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  store i32 1, ptr addrspace(3) @box
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %seen = load i32, ptr addrspace(3) @box
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %end
end:
  store i32 0, ptr addrspace(3) @box
  %p = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %seen, ptr addrspace(1) %p
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.amdgcn.s.barrier()
