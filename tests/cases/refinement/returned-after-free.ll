; After a free, a declared function returns the same pointer on both sides.
; CASE 0: warpcheck validate $S $S
define ptr @f(ptr %a, ptr %d) {
  call void @free(ptr %d)
  %c = call ptr @g(ptr %a)
  ret ptr %c
}
declare ptr @g(ptr)
declare void @free(ptr)
