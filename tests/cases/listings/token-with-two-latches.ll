; Both back edges start a trip of one loop, as its token says. llc 19 to 23 make an inner and an outer loop of them. So lane 1
; waits while lane 0 goes round, and then meets lane 0's third trip in its own second. It stores 3, where 2 is right.
; CASE 1 /lane 1 leaves 3 in .*right value is 2/: amd gfx900 $S; warpcheck validate $S k.s --lanes 2
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %token = call token @llvm.experimental.convergence.entry()
  br label %b1
b1:
  %fuel = phi i32 [ %fuel.2, %b11 ], [ %fuel.2, %b5 ], [ 0, %start ]
  %n11 = phi i32 [ %n11.1, %b11 ], [ %n11, %b5 ], [ 0, %start ]
  %token.1 = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %token) ]
  %c = icmp ne i32 %lane, 0
  br i1 %c, label %b5, label %b2
b2:
  %fuel.1 = add i32 %fuel, 1
  br label %b5
b5:
  %fuel.2 = phi i32 [ %fuel, %b1 ], [ %fuel.1, %b2 ]
  %t = call i32 @llvm.amdgcn.readfirstlane(i32 %fuel.2) [ "convergencectrl"(token %token.1) ]
  %more = icmp ult i32 1, %fuel.2
  %more.1 = zext i1 %more to i32
  %more.2 = or i32 %more.1, %lane
  %c.1 = icmp ne i32 %more.2, 0
  br i1 %c.1, label %b11, label %b1
b11:
  %n11.1 = add i32 %n11, 1
  %f = icmp ult i32 1, %n11.1
  br i1 %f, label %b16, label %b1
b16:
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  store i32 %t, ptr addrspace(1) %at.1, align 4
  ret void
}

declare i32 @llvm.amdgcn.readfirstlane(i32)
declare i32 @llvm.amdgcn.workitem.id.x()
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
