; Claims that hold, or that no run refutes, although lanes do hold different values at some time.
; CASE 0 /claims of uniformity, none is refuted/: warpcheck check $S --uniformity opt-22 --lanes 4 --samples 2 --kernel trips
; CASE 0,3 /freeze/: warpcheck check $S --uniformity opt-22 --lanes 4 --samples 2 --kernel frozen
; CASE 0: warpcheck check $S --uniformity opt-22 --lanes 4 --samples 2 --kernel racing
; CASE 3 /two lanes/: warpcheck check $S --uniformity opt-22 --lanes 1 --kernel trips
; CASE 3 /for no GPU/: grep -v '^target' $S > k.ll; warpcheck check k.ll --uniformity opt-22 --kernel trips
; CASE 2 /would do nothing with --uniformity/: warpcheck check $S --uniformity opt-22 --all-paths
; CASE 2 /on no machine/: warpcheck check $S --uniformity opt-22 --machine stack
; CASE 2 /cannot run/: warpcheck check $S --uniformity no-such-opt
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()

; %n is the same in all lanes that are on one trip.
define amdgpu_kernel void @trips(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %n, 1
  %again = icmp ult i32 %n, %lane
  br i1 %again, label %loop, label %exit
exit:
  %last = add i32 %next, 7
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %last, ptr addrspace(1) %slot
  ret void
}

; A compiler may take the undef for 1.
define amdgpu_kernel void @frozen() {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = icmp eq i32 %lane, 0
  br i1 %first, label %side, label %join
side:
  br label %join
join:
  %v = phi i32 [ undef, %entry ], [ 1, %side ]
  %fixed = freeze i32 %v
  ret void
}

; In lockstep all lanes load after all have stored.
define amdgpu_kernel void @racing(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  store i32 %lane, ptr addrspace(1) %out
  %v = load i32, ptr addrspace(1) %out
  ret void
}
