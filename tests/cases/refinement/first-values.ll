; The first value of an exported global has to stay, however it is written and however far into it a change is.
; CASE 0: warpcheck validate $S $A --kernel @respelled
; CASE 1: warpcheck validate $S $A --kernel @far
; CASE 3 /size has changed/: warpcheck validate $S $A --kernel @shrunk
@respelled = global [2 x i8] [i8 97, i8 0]
@far = global <{ [9000 x i32], i32 }> <{ [9000 x i32] zeroinitializer, i32 1 }>
@shrunk = global i64 0
; --- after
@respelled = global [2 x i8] c"a\00"
@far = global <{ [9000 x i32], i32 }> <{ [9000 x i32] zeroinitializer, i32 2 }>
@shrunk = global i32 0
