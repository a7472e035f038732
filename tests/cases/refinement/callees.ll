; What a function that is only declared can see and do.
@g = global i32 0
@kept = global ptr null
@yes = private unnamed_addr constant [4 x i8] c"yes\00"
@also = private unnamed_addr constant [4 x i8] c"yes\00"
declare void @any()
declare void @use(ptr)
declare void @peek(ptr readonly nocapture)
declare void @copy(ptr byval(i32))
declare ptr @find(ptr)
declare i32 @sum(ptr) memory(argmem: read) willreturn nounwind
declare i32 @spin(i32) memory(none)
declare void @llvm.sideeffect()

; The callee may read the alloca.
; CASE 1 /can see other memory/: warpcheck validate $S $A --kernel store_dropped
define void @store_dropped() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @use(ptr %a)
  ret void
}

; Which alloca it is does not count.
; CASE 0: warpcheck validate $S $A --kernel other_alloca
define void @other_alloca() {
  %a = alloca i32
  %b = alloca i32
  store i32 1, ptr %b
  call void @use(ptr %b)
  ret void
}

; The callee may write it.
; CASE 1 /returns 1/: warpcheck validate $S $A --kernel forwarded
define i32 @forwarded() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @use(ptr %a)
  %v = load i32, ptr %a
  ret i32 %v
}

; This one may not, and neither may a later one.
; CASE 0: warpcheck validate $S $A --kernel only_read
define i32 @only_read() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @peek(ptr %a)
  call void @any()
  %v = load i32, ptr %a
  ret i32 %v
}

; A later call may use a pointer that an earlier one kept.
; CASE 1 /returns 2/: warpcheck validate $S $A --kernel kept_pointer
define i32 @kept_pointer() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @use(ptr %a)
  store i32 2, ptr %a
  call void @any()
  %v = load i32, ptr %a
  ret i32 %v
}

; It may find one in a global.
; CASE 1 /returns 1/: warpcheck validate $S $A --kernel found_pointer
define i32 @found_pointer() {
  %a = alloca i32
  store i32 1, ptr %a
  store ptr %a, ptr @kept
  call void @any()
  store ptr null, ptr @kept
  %v = load i32, ptr %a
  ret i32 %v
}

; It may know where an argument points.
; CASE 1 /returns 1/: warpcheck validate $S $A --kernel argument_changed
define i32 @argument_changed(ptr %p) {
  store i32 1, ptr %p
  call void @any()
  %v = load i32, ptr %p
  ret i32 %v
}

; Not if that is `noalias`.
; CASE 0: warpcheck validate $S $A --kernel argument_hidden
define i32 @argument_hidden(ptr noalias %p) {
  store i32 1, ptr %p
  call void @any()
  %v = load i32, ptr %p
  ret i32 %v
}

; It may free what the source no longer uses.
; CASE 1 /may free it/: warpcheck validate $S $A --kernel freed
define void @freed(ptr %p) {
  %v = load i32, ptr %p
  call void @any()
  ret void
}

; It may never return, so the division need not happen.
; CASE 1 /division/: warpcheck validate $S $A --kernel hoisted
define i32 @hoisted(i32 noundef %x) {
  call void @any()
  %r = udiv i32 1, %x
  ret i32 %r
}

; A `byval` argument counts by its contents.
; CASE 0: warpcheck validate $S $A --kernel by_value
define void @by_value(ptr %p) {
  %a = alloca i32
  %v = load i32, ptr %p
  store i32 %v, ptr %a
  call void @copy(ptr byval(i32) %a)
  ret void
}

; So does a constant whose address does not matter.
; CASE 0: warpcheck validate $S $A --kernel merged_strings
define void @merged_strings() {
  call void @use(ptr @yes)
  call void @use(ptr @also)
  ret void
}

; The result may be the argument.
; CASE 1: warpcheck validate $S $A --kernel returned_argument
define i1 @returned_argument(ptr noundef %p) {
  %q = call ptr @find(ptr %p)
  %c = icmp eq ptr %p, %q
  ret i1 %c
}

; Or anything else that the callee knows of.
; CASE 1: warpcheck validate $S $A --kernel returned_global
define i1 @returned_global() {
  %q = call ptr @find(ptr null)
  %c = icmp eq ptr @g, %q
  ret i1 %c
}

; A function that only reads depends on what it reads.
; CASE 1: warpcheck validate $S $A --kernel stale_result
define i32 @stale_result(ptr %p) {
  %a = call i32 @sum(ptr %p)
  store i32 9, ptr %p
  %b = call i32 @sum(ptr %p)
  ret i32 %b
}

; Without `willreturn`, a call has to stay.
; CASE 1 /@spin/: warpcheck validate $S $A --kernel endless_dropped
define void @endless_dropped(i32 %x) {
  %a = call i32 @spin(i32 %x)
  ret void
}

; One of two is enough.
; CASE 0: warpcheck validate $S $A --kernel endless_merged
define i32 @endless_merged(i32 %x) {
  %a = call i32 @spin(i32 %x)
  %b = call i32 @spin(i32 %x)
  ret i32 %b
}

; So it is for `llvm.sideeffect`.
; CASE 1 /sideeffect/: warpcheck validate $S $A --kernel side_effect
define void @side_effect() {
  call void @llvm.sideeffect()
  ret void
}

; --- after
@g = global i32 0
@kept = global ptr null
@yes = private unnamed_addr constant [4 x i8] c"yes\00"
@also = private unnamed_addr constant [4 x i8] c"yes\00"
declare void @any()
declare void @use(ptr)
declare void @peek(ptr readonly nocapture)
declare void @copy(ptr byval(i32))
declare ptr @find(ptr)
declare i32 @sum(ptr) memory(argmem: read) willreturn nounwind
declare i32 @spin(i32) memory(none)
declare void @llvm.sideeffect()

define void @store_dropped() {
  %a = alloca i32
  store i32 2, ptr %a
  call void @use(ptr %a)
  ret void
}

define void @other_alloca() {
  %b = alloca i32
  store i32 1, ptr %b
  call void @use(ptr %b)
  ret void
}

define i32 @forwarded() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @use(ptr %a)
  %v = load i32, ptr %a
  ret i32 1
}

define i32 @only_read() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @peek(ptr %a)
  call void @any()
  %v = load i32, ptr %a
  ret i32 1
}

define i32 @kept_pointer() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @use(ptr %a)
  store i32 2, ptr %a
  call void @any()
  %v = load i32, ptr %a
  ret i32 2
}

define i32 @found_pointer() {
  %a = alloca i32
  store i32 1, ptr %a
  store ptr %a, ptr @kept
  call void @any()
  store ptr null, ptr @kept
  %v = load i32, ptr %a
  ret i32 1
}

define i32 @argument_changed(ptr %p) {
  store i32 1, ptr %p
  call void @any()
  %v = load i32, ptr %p
  ret i32 1
}

define i32 @argument_hidden(ptr noalias %p) {
  store i32 1, ptr %p
  call void @any()
  %v = load i32, ptr %p
  ret i32 1
}

define void @freed(ptr %p) {
  %v = load i32, ptr %p
  call void @any()
  %w = load i32, ptr %p
  ret void
}

define i32 @hoisted(i32 noundef %x) {
  %r = udiv i32 1, %x
  call void @any()
  ret i32 %r
}

define void @by_value(ptr %p) {
  call void @copy(ptr byval(i32) %p)
  ret void
}

define void @merged_strings() {
  call void @use(ptr @yes)
  call void @use(ptr @yes)
  ret void
}

define i1 @returned_argument(ptr noundef %p) {
  %q = call ptr @find(ptr %p)
  %c = icmp eq ptr %p, %q
  ret i1 false
}

define i1 @returned_global() {
  %q = call ptr @find(ptr null)
  %c = icmp eq ptr @g, %q
  ret i1 false
}

define i32 @stale_result(ptr %p) {
  %a = call i32 @sum(ptr %p)
  store i32 9, ptr %p
  %b = call i32 @sum(ptr %p)
  ret i32 %a
}

define void @endless_dropped(i32 %x) {
  ret void
}

define i32 @endless_merged(i32 %x) {
  %a = call i32 @spin(i32 %x)
  ret i32 %a
}

define void @side_effect() {
  ret void
}
