; A fastcc call to a ccc function is undefined behaviour.
; CASE 3 /only the output/: warpcheck validate $S $A
declare void @g(i32)
define void @f(i32 %a) {
call void @g(i32 %a)
ret void
}
; --- after
declare void @g(i32)
define void @f(i32 %a) {
call fastcc void @g(i32 %a)
ret void
}
