; The two pointers may be one, so a pass may not say that the accesses are apart.
; CASE 1,3: sed 's/ ; store/, !alias.scope !2/; s/ ; load/, !noalias !2/' $S >b.ll; warpcheck validate $S b.ll
; CASE 0: warpcheck validate $S $S
declare void @llvm.masked.store.v2i32.p0(<2 x i32>, ptr, i32, <2 x i1>)
declare <2 x i32> @llvm.masked.load.v2i32.p0(ptr, i32, <2 x i1>, <2 x i32>)
define <2 x i32> @f(ptr %p, ptr %q) {
  call void @llvm.masked.store.v2i32.p0(<2 x i32> <i32 1, i32 2>, ptr %p, i32 4, <2 x i1> <i1 true, i1 true>) ; store
  %v = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr %q, i32 4, <2 x i1> <i1 true, i1 true>, <2 x i32> zeroinitializer) ; load
  ret <2 x i32> %v
}
!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
