; The token of the loop says that lanes meet at the ballot only if they are on the same trip. Lane n gets there on trip n
; alone, so out[n] should be 1 << n. llc sees that %again is false and drops that edge. The ballot then lies after the
; loop, where all lanes wait for each other in spite of the token: on two lanes out = 3, 3, where 1, 2 is right.
; CASE 1 /leaves 3 in out/: amd gfx900 $S; warpcheck validate $S k.s
; CASE 0: llc-19 -mcpu=gfx900 $S -o k.s; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
declare i64 @llvm.amdgcn.ballot.i64(i1)
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
define amdgpu_kernel void @k(ptr addrspace(1) %out) convergent "amdgpu-flat-work-group-size"="1,4" {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head
head:
  %n = phi i32 [ 0, %entry ], [ %next, %head ], [ %next, %vote ]
  %trip = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  %next = add i32 %n, 1
  %mine = icmp uge i32 %n, %lane
  br i1 %mine, label %vote, label %head
vote:
  %mask = call i64 @llvm.amdgcn.ballot.i64(i1 true) [ "convergencectrl"(token %trip) ]
  %again = icmp eq i64 %mask, 0
  br i1 %again, label %head, label %exit
exit:
  %low = trunc i64 %mask to i32
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %low, ptr addrspace(1) %slot
  ret void
}
