; `llc -mcpu=gfx900` of LLVM 22 hoists the read of %a out of b8, and gives poison for it on the way from the loop to b8.
; In lane 0 with a = 0 and b = 1, out[0] comes from a register that nothing wrote, and it should be 1.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %a, i32 %b) {
b3:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %f = icmp ule i32 %b, 0
  br i1 %f, label %b4, label %b3.b5
b3.b5:
  br label %irr.guard
b4:
  br i1 true, label %b4.b8, label %b4.b7
b4.b7:
  br label %irr.guard
b4.b8:
  br label %b8
b5:
  %y = zext i1 %g to i32
  %c = icmp ne i32 %lane, 0
  br i1 %c, label %b5.b10, label %b5.b7
b5.b7:
  br label %b7
b5.b10:
  br label %b10
b7:
  %g.1 = phi i1 [ %g, %b5.b7 ], [ %g.1.in, %irr.guard ]
  %c.1 = icmp ne i32 %lane, 0
  br i1 %c.1, label %b7.b5, label %b7.b8
b7.b8:
  br label %b8
b7.b5:
  br label %irr.guard
b8:
  %path = mul i32 %lane, 16777619
  %path.1 = add i32 %path, 1
  br label %b10
b10:
  %y.1 = phi i32 [ %a, %b8 ], [ %y, %b5.b10 ]
  %path.2 = phi i32 [ %path.1, %b8 ], [ 0, %b5.b10 ]
  %path.3 = add i32 %path.2, %y.1
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  store i32 %path.3, ptr addrspace(1) %at.1, align 4
  ret void
irr.guard:
  %g.1.in = phi i1 [ false, %b4.b7 ], [ %g.1, %b7.b5 ], [ false, %b3.b5 ]
  %g = phi i1 [ false, %b4.b7 ], [ %g.1, %b7.b5 ], [ false, %b3.b5 ]
  %Guard.b5 = phi i1 [ true, %b7.b5 ], [ true, %b3.b5 ], [ false, %b4.b7 ]
  br i1 %Guard.b5, label %b5, label %b7
}
declare i32 @llvm.amdgcn.workitem.id.x()
