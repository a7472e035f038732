; A masked access touches only the elements that its mask names.
; CASE 0: opt-22 -passes=scalarize-masked-mem-intrin -S $S -o scalar.ll; warpcheck validate $S scalar.ll && warpcheck validate scalar.ll $S
; CASE 1: sed 's/<4 x i1> %mask, <4 x i32> zero/<4 x i1> splat (i1 true), <4 x i32> zero/' $S >after.ll; warpcheck validate $S after.ll
; CASE 1: sed 's/(<4 x i32> %turned, ptr/(<4 x i32> %words, ptr/' $S >after.ll; warpcheck validate $S after.ll
define void @f(ptr %from, ptr %to, i32 noundef %count) {
  %mask = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 1, i32 %count)
  %words = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr %from, i32 4, <4 x i1> %mask, <4 x i32> zeroinitializer)
  %turned = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %words)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %turned, ptr %to, i32 4, <4 x i1> %mask)
  ret void
}
declare <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32, i32)
declare <4 x i32> @llvm.masked.load.v4i32.p0(ptr, i32, <4 x i1>, <4 x i32>)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, i32, <4 x i1>)
declare <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32>)
