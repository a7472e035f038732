; RUN: llc -mcpu=gfx900 %s -o -
; machine-cse takes %c.1 from the comparison that ends the inner loop. That wrote 0 for the lanes that had left on an earlier
; trip. On three lanes out[1] is 1 with LLVM 16 to 22, and it should be 2.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %b4
b4:
  %path = phi i32 [ %path, %b4 ], [ %path.2, %b12 ], [ 0, %start ]
  %n5 = phi i32 [ %n5.1, %b4 ], [ %n5.1, %b12 ], [ 0, %start ]
  %n12 = phi i32 [ %n12, %b4 ], [ %n12.1, %b12 ], [ 0, %start ]
  %n5.1 = add i32 %n5, 1
  %more = icmp ule i32 %n5.1, %lane
  br i1 %more, label %b4, label %b7
b7:
  %c = icmp ne i32 %lane, 0
  br i1 %c, label %b9, label %b10
b9:
  %c.1 = icmp ult i32 %lane, %n5.1
  br i1 %c.1, label %b10, label %b12
b10:
  %path.1 = add i32 %path, 1
  br label %b12
b12:
  %path.2 = phi i32 [ %path, %b9 ], [ %path.1, %b10 ]
  %n12.1 = add i32 %n12, 1
  %more.1 = icmp ule i32 %n12.1, 1
  br i1 %more.1, label %b4, label %b13
b13:
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  store i32 %path.2, ptr addrspace(1) %at.1, align 4
  ret void
}
declare i32 @llvm.amdgcn.workitem.id.x()
