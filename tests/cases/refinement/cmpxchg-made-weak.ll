; A strong cmpxchg becomes weak, so it may fail spuriously.
; CASE 3 /only the output/: warpcheck validate $S $A

define i1 @f(ptr %p,i32 %a) {
%v=cmpxchg ptr %p,i32 0,i32 %a monotonic monotonic
%r=extractvalue {i32,i1} %v,1
ret i1 %r
}
; --- after

define i1 @f(ptr %p,i32 %a) {
%v=cmpxchg weak ptr %p,i32 0,i32 %a monotonic monotonic
%r=extractvalue {i32,i1} %v,1
ret i1 %r
}
