; What a function promises as a whole.
@g = global i32 0
@table = private constant [2 x i32] [i32 3, i32 4]
@kept = global ptr null
declare void @any()
declare void @use(ptr)

; Its own stack and constants are exempt.
; CASE 0: warpcheck validate $S $A --kernel arguments_only
define void @arguments_only(ptr %p, i1 %c) {
  %a = alloca i32
  %t = getelementptr i32, ptr @table, i1 false
  %v = load i32, ptr %t
  store i32 %v, ptr %a
  store i32 %v, ptr %p
  ret void
}

; A global is no argument.
; CASE 1 /writes memory/: warpcheck validate $S $A --kernel global_written
define void @global_written() {
  store i32 1, ptr @g
  ret void
}

; Nor is what an argument points to.
; CASE 1 /reads memory/: warpcheck validate $S $A --kernel loaded_pointer
define i32 @loaded_pointer(ptr %pp) {
  %p = load ptr, ptr %pp
  %v = load i32, ptr %p
  ret i32 %v
}

; The other argument is written, even where the two alias.
; CASE 0: warpcheck validate $S $A --kernel read_only
define void @read_only(ptr %p, ptr %q) {
  %v = load i32, ptr %p
  store i32 %v, ptr %q
  ret void
}

; Which one is written is known only at run time.
; CASE 1 /writes memory/: warpcheck validate $S $A --kernel either_written
define void @either_written(ptr %p, ptr %q, i1 %c) {
  %r = select i1 %c, ptr %p, ptr %q
  store i32 1, ptr %r
  ret void
}

; The pointer outlives the call.
; CASE 1 /captures/: warpcheck validate $S $A --kernel captured
define void @captured(ptr %p) {
  store ptr %p, ptr @kept
  ret void
}

; To return it is allowed.
; CASE 0: warpcheck validate $S $A --kernel only_returned
define ptr @only_returned(ptr %p) {
  ret ptr %p
}

; It returns the other argument.
; CASE 1 /`returned`/: warpcheck validate $S $A --kernel other_returned
define i32 @other_returned(i32 noundef %x, i32 noundef %y) {
  ret i32 %y
}

; All eight bytes are written.
; CASE 0: warpcheck validate $S $A --kernel initialized
define void @initialized(ptr %p) {
  store i64 1, ptr %p
  ret void
}

; Only four are.
; CASE 1 /`initializes`/: warpcheck validate $S $A --kernel half_initialized
define void @half_initialized(ptr %p) {
  store i32 1, ptr %p
  ret void
}

; It returns.
; CASE 1 /`noreturn`/: warpcheck validate $S $A --kernel never_returns
define void @never_returns() {
  ret void
}

; Nothing says so of the callee.
; CASE 1 /may unwind/: warpcheck validate $S $A --kernel callee_unwinds
define void @callee_unwinds() {
  call void @any()
  ret void
}

; Nor this.
; CASE 1 /capture an argument/: warpcheck validate $S $A --kernel callee_captures
define void @callee_captures(ptr %p) {
  call void @use(ptr %p)
  ret void
}

; No run can check what callers pass.
; CASE 3 /`noalias` on parameter 0/: warpcheck validate $S $A --kernel new_noalias
define void @new_noalias(ptr %p) {
  ret void
}

; Nor what a later pass does with a new flag.
; CASE 3 /reordered/: warpcheck validate $S $A --kernel new_freedom
define float @new_freedom(float %x) {
  %r = fadd float %x, %x
  ret float %r
}

; Nor what other threads see once an ordering is gone.
; CASE 3 /`release`/: warpcheck validate $S $A --kernel lost_release
define void @lost_release(ptr %p) {
  store atomic i32 1, ptr %p release, align 4
  ret void
}

; The loop need not end.
; CASE 3 /loops end/: warpcheck validate $S $A --kernel new_progress
define void @new_progress(i32 noundef %x) {
entry:
  br label %loop
loop:
  %c = icmp eq i32 %x, 7
  br i1 %c, label %loop, label %out
out:
  ret void
}

; --- after
@g = global i32 0
@table = private constant [2 x i32] [i32 3, i32 4]
@kept = global ptr null
declare void @any()
declare void @use(ptr)

define void @arguments_only(ptr %p, i1 %c) memory(argmem: write) {
  %a = alloca i32
  %t = getelementptr i32, ptr @table, i1 false
  %v = load i32, ptr %t
  store i32 %v, ptr %a
  store i32 %v, ptr %p
  ret void
}

define void @global_written() memory(argmem: readwrite) {
  store i32 1, ptr @g
  ret void
}

define i32 @loaded_pointer(ptr %pp) memory(argmem: read) {
  %p = load ptr, ptr %pp
  %v = load i32, ptr %p
  ret i32 %v
}

define void @read_only(ptr readonly %p, ptr writeonly %q) {
  %v = load i32, ptr %p
  store i32 %v, ptr %q
  ret void
}

define void @either_written(ptr readonly %p, ptr %q, i1 %c) {
  %r = select i1 %c, ptr %p, ptr %q
  store i32 1, ptr %r
  ret void
}

define void @captured(ptr captures(none) %p) {
  store ptr %p, ptr @kept
  ret void
}

define ptr @only_returned(ptr returned captures(ret: address, provenance) %p) {
  ret ptr %p
}

define i32 @other_returned(i32 noundef returned %x, i32 noundef %y) {
  ret i32 %y
}

define void @initialized(ptr initializes((0, 8)) %p) {
  store i64 1, ptr %p
  ret void
}

define void @half_initialized(ptr initializes((0, 8)) %p) {
  store i32 1, ptr %p
  ret void
}

define void @never_returns() noreturn {
  ret void
}

define void @callee_unwinds() nounwind {
  call void @any()
  ret void
}

define void @callee_captures(ptr nocapture %p) {
  call void @use(ptr %p)
  ret void
}

define void @new_noalias(ptr noalias %p) {
  ret void
}

define float @new_freedom(float %x) {
  %r = fadd reassoc float %x, %x
  ret float %r
}

define void @lost_release(ptr %p) {
  store atomic i32 1, ptr %p monotonic, align 4
  ret void
}

define void @new_progress(i32 noundef %x) mustprogress {
entry:
  br label %loop
loop:
  %c = icmp eq i32 %x, 7
  br i1 %c, label %loop, label %out
out:
  ret void
}
