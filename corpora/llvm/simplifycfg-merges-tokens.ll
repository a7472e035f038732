; RUN: opt -S -passes='default<O3>' -verify-each %s
; Once the loop is unrolled, simplifycfg puts a token of the loop into a block after another convergent operation, and the
; verifier aborts: "Loop intrinsic cannot be preceded by a convergent operation in the same basic block."
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %token = call token @llvm.experimental.convergence.entry()
  br label %b3
b3:
  %x = phi i32 [ %x.1, %b6 ], [ 0, %start ]
  %g = phi i1 [ true, %b6 ], [ false, %start ]
  %fuel = phi i32 [ %fuel.1, %b6 ], [ 0, %start ]
  %token.1 = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %token) ]
  %fuel.1 = add i32 %fuel, 1
  %more = icmp ule i32 %fuel.1, 2
  %more.1 = zext i1 %more to i32
  %more.2 = and i32 %more.1, %lane
  %c = icmp ne i32 %more.2, 0
  br i1 %c, label %b6, label %b4
b6:
  %t = call i32 @llvm.amdgcn.readfirstlane(i32 %lane) [ "convergencectrl"(token %token.1) ]
  %x.1 = add i32 %x, %t
  br label %b3
b4:
  %path = zext i1 %g to i32
  %path.1 = add i32 %x, %path
  %at = zext i32 %lane to i64
  %at.1 = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %at
  store i32 %path.1, ptr addrspace(1) %at.1, align 4
  ret void
}
declare i32 @llvm.amdgcn.readfirstlane(i32)
declare i32 @llvm.amdgcn.workitem.id.x()
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
