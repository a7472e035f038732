; Lane n leaves on trip n, so the ballots of 4 lanes are 15, 14 and 12, and lane 3 stores their sum, 41. `indvars` of LLVM
; 22 and 23 takes the loop to have no effect, and lets all lanes that will leave early do so on the first trip: 15 + 8 + 8.
; CASE 1 /leaves 31 in .*right value is 41/: opt-22 -S -passes=indvars $S -o b.ll; warpcheck validate $S b.ll --lanes 4 --arg last=2
; CASE 0: opt-22 -S -passes='indvars' -indvars-predicate-loops=0 $S -o b.ll; warpcheck validate $S b.ll --lanes 4 --arg last=2
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %last) convergent {
start:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %entry = call token @llvm.experimental.convergence.entry()
  %bound = and i32 %last, 3
  br label %head
head:
  %sum = phi i32 [ 0, %start ], [ %sum.1, %latch ]
  %trip = phi i32 [ 0, %start ], [ %trip.1, %latch ]
  %token = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %entry) ]
  %ballot = call i64 @llvm.amdgcn.ballot.i64(i1 true) [ "convergencectrl"(token %token) ]
  %leaves = icmp eq i32 %lane, %trip
  br i1 %leaves, label %early, label %latch
latch:
  %low = trunc i64 %ballot to i32
  %sum.1 = add i32 %sum, %low
  %trip.1 = add i32 %trip, 1
  %is_done = icmp ult i32 %bound, %trip.1
  br i1 %is_done, label %end, label %head
early:
  ret void
end:
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %sum.1, ptr addrspace(1) %at
  ret void
}
