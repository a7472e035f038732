; The output's scopes say that the two arguments never alias, and nothing in the source does.
; CASE 3 /alias scopes/: warpcheck validate $S $A
define void @f(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  ret void
}
; --- after
define void @f(ptr %p, ptr %q) {
  store i32 1, ptr %p, !alias.scope !0
  store i32 2, ptr %q, !noalias !0
  ret void
}
!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
