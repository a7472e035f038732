; `llc -mcpu=gfx900` of LLVM 14 to 22 gives every lane the %again of the last trip, even one that left earlier.
; On three lanes that gives out = 0, 0, 0, and it should be 1, 1, 0.
target triple = "amdgcn-amd-amdhsa"
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) %out) {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %lane, 3
  br label %head
head:
  %again = phi i1 [ false, %entry ], [ true, %inner ], [ true, %outer ]
  %x = select i1 %again, i32 0, i32 2
  %sum = add i32 %low, %x
  %leave = icmp ult i32 %sum, 4
  br i1 %leave, label %tail, label %inner
inner:
  br label %head
tail:
  %repeat = icmp eq i32 %lane, 100
  br i1 %repeat, label %outer, label %after
outer:
  br label %head
after:
  br i1 %again, label %done, label %first
first:
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 1, ptr addrspace(1) %slot
  br label %done
done:
  ret void
}
