; `llc -O0 -mcpu=gfx900` of LLVM 22 declares the register that holds spilled masks undefined at the head of an inner loop,
; so what the latch spilled there is lost. On two lanes that gives out = 2, 3, and it should be 2, 1.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %b3
b3:
  %t = phi i32 [ 0, %start ], [ %t.4, %b6 ]
  %g = phi i1 [ false, %start ], [ %g.1, %b6 ]
  %f = phi i1 [ false, %start ], [ %f.8, %b6 ]
  %path = phi i32 [ 0, %start ], [ %path.2, %b6 ]
  %c = icmp ne i32 %lane, 0
  br i1 %c, label %b3.b4, label %b5
b3.b4:
  br label %b4
b1:
  %f.2 = zext i1 %f.1 to i32
  %f.3 = add i32 0, 0
  %f.4 = add i32 %f.3, %f.2
  %f.5 = icmp ult i32 %f.3, 0
  %f.6 = icmp ult i32 %f.4, %f.3
  %f.7 = or i1 %f.5, %f.6
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  store i32 %path, ptr addrspace(1) %at.1, align 4
  ret void
b4:
  %g.1 = phi i1 [ %g, %b3.b4 ], [ false, %b5 ]
  %f.1 = phi i1 [ %f, %b3.b4 ], [ false, %b5 ]
  %z = select i1 %g.1, i1 false, i1 false
  %c.1 = icmp ne i32 %t, 0
  br i1 %c.1, label %b1, label %b4.b8
b4.b8:
  br label %b8
b5:
  br label %b4
b6:
  %t.4 = zext i1 %t.3 to i32
  br label %b3
b8:
  %z.1 = phi i1 [ %z, %b4.b8 ], [ %z.2, %b9.b8 ]
  %path.1 = phi i32 [ %path, %b4.b8 ], [ %path.2, %b9.b8 ]
  br i1 true, label %b8.b9, label %b8.b91
b8.b91:
  br label %b9
b8.b9:
  br label %b9
b9:
  %path.2 = add i32 %path.1, 1
  %z.2 = xor i1 false, %z.1
  %t.1 = add i32 %path.2, %lane
  %t.2 = and i32 %t.1, 1
  %f.8 = icmp ult i32 %t.2, 1
  %t.3 = or i1 false, %f.8
  br i1 %t.3, label %b6, label %b9.b8
b9.b8:
  br label %b8
}
declare i32 @llvm.amdgcn.workitem.id.x()
