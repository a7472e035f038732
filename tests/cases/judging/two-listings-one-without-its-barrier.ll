; The first wave writes and all read. Without the barrier that still works, unless the last wave runs ahead.
; CASE 1 /mismatch/: amd gfx900 $S; grep -v s_barrier k.s >b.s; warpcheck validate k.s b.s --threads 65 --samples 1
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %is_first = icmp eq i32 %t, 0
  br i1 %is_first, label %write, label %meet
write:
  store i32 77, ptr addrspace(1) %out
  br label %meet
meet:
  call void @llvm.amdgcn.s.barrier()
  %is_last = icmp eq i32 %t, 64
  br i1 %is_last, label %read, label %done
read:
  %v = load volatile i32, ptr addrspace(1) %out
  %copy = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %v, ptr addrspace(1) %copy
  br label %done
done:
  ret void
}
