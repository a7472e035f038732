; `llc -mcpu=gfx900 -global-isel` of LLVM 14 to 22 keeps %r, which differs between lanes, in a scalar register.
; On four lanes with a = 2 and b = 3 that gives out = 8, 8, 8, 8, and it should be 8, 8, 21, 21.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {
entry:
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %tid
  %low = icmp ult i32 %tid, 2
  br i1 %low, label %l1, label %r1
r1:
  %x1 = add i32 %a, 5
  br label %r2
r2:
  %x2 = mul i32 %x1, %b
  br label %r3
r3:
  br label %join
l1:
  %y1 = xor i32 %a, 9
  br label %l2
l2:
  %y2 = sub i32 %y1, %b
  br label %l3
l3:
  br label %join
join:
  %r = phi i32 [ %x2, %r3 ], [ %y2, %l3 ]
  store i32 %r, ptr addrspace(1) %slot
  ret void
}
