; Both sides have to use the same descriptor, index and offset.
; CASE 0: amd gfx900 $S; warpcheck validate $S k.s
; CASE 0: amd gfx1200 $S; warpcheck validate $S k.s
; CASE 1: amd gfx900 $S; sed -i 's/offset:40/offset:44/' k.s; warpcheck validate $S k.s
; CASE 1: amd gfx900 $S; sed -i '/buffer_store/s/s\[4:7\]/s[0:3]/' k.s; warpcheck validate $S k.s
; CASE 1: amd gfx900 $S; sed -i 's/ idxen/ offen/' k.s; warpcheck validate $S k.s
; CASE 1: amd gfx900 $S; sed -i 's/buffer_atomic_add/buffer_atomic_sub/' k.s; warpcheck validate $S k.s
target triple = "amdgcn-amd-amdpal"
define amdgpu_cs void @s(<4 x i32> inreg %from, ptr addrspace(8) inreg %to, i32 %at, i32 %row) {
  %offset = add i32 %at, 40
  %pair = call <2 x i32> @llvm.amdgcn.raw.buffer.load.v2i32(<4 x i32> %from, i32 %offset, i32 0, i32 0)
  call void @llvm.amdgcn.struct.ptr.buffer.store.v2i32(<2 x i32> %pair, ptr addrspace(8) %to, i32 %row, i32 0, i32 0, i32 0)
  %old = call i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32 %row, <4 x i32> %from, i32 8, i32 0, i32 0)
  ret void
}
declare <2 x i32> @llvm.amdgcn.raw.buffer.load.v2i32(<4 x i32>, i32, i32, i32)
declare void @llvm.amdgcn.struct.ptr.buffer.store.v2i32(<2 x i32>, ptr addrspace(8), i32, i32, i32, i32)
declare i32 @llvm.amdgcn.raw.buffer.atomic.add.i32(i32, <4 x i32>, i32, i32, i32)
