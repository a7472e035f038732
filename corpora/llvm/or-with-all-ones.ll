; `llc -mcpu=gfx1030` folds `s_or_b32 x, -1` to x, and so forgets %first. That gives out[0] = 2, and it should be 1.
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
start:
  br label %loop
loop:
  %later = phi i1 [ false, %start ], [ true, %never ], [ %later, %again ]
  %n = phi i32 [ 0, %start ], [ %n.1, %never ], [ %n.1, %again ]
  %n.1 = add i32 %n, 1
  %wide = zext i1 %later to i32
  %first = icmp eq i32 %wide, 0
  %enough = icmp ugt i32 %n.1, 1
  %stop = or i1 %enough, %first
  br i1 %stop, label %leave, label %again
again:
  br label %loop
leave:
  br i1 false, label %never, label %done
never:
  br label %loop
done:
  store i32 %n.1, ptr addrspace(1) %out
  ret void
}
