; Objects on the stack and on the heap, and when they exist.
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

; A load from a dead object gives poison.
; CASE 1 /poison/: warpcheck validate $S $A --kernel ended_early
define i32 @ended_early() {
  %a = alloca i32
  call void @llvm.lifetime.start.p0(ptr %a)
  store i32 1, ptr %a
  %v = load i32, ptr %a
  ret i32 %v
}

; A store to one is undefined behaviour.
; CASE 1 /outside its lifetime/: warpcheck validate $S $A --kernel started_late
define void @started_late() {
  %a = alloca i32
  store i32 1, ptr %a
  ret void
}

; A pass may take it that an allocation would have succeeded.
; CASE 0: warpcheck validate $S $A --kernel allocation_removed
define i32 @allocation_removed() {
entry:
  %p = call ptr @calloc(i64 1, i64 4)
  %z = icmp eq ptr %p, null
  br i1 %z, label %no, label %yes
yes:
  %v = load i32, ptr %p
  call void @free(ptr %p)
  ret i32 %v
no:
  ret i32 9
}

; One that stays may fail.
; CASE 1: warpcheck validate $S $A --kernel check_removed
define ptr @check_removed() {
entry:
  %p = call ptr @malloc(i64 4)
  %z = icmp eq ptr %p, null
  br i1 %z, label %out, label %yes
yes:
  store i32 1, ptr %p
  br label %out
out:
  ret ptr %p
}

; The caller can read what is returned.
; CASE 1: warpcheck validate $S $A --kernel returned_contents
define ptr @returned_contents() {
  %p = call ptr @malloc(i64 4)
  store i32 1, ptr %p
  ret ptr %p
}

; The load has moved.
; CASE 1 /after it is freed/: warpcheck validate $S $A --kernel use_after_free
define i32 @use_after_free() {
  %p = call ptr @calloc(i64 1, i64 4)
  %v = load i32, ptr %p
  call void @free(ptr %p)
  ret i32 0
}

; Nobody sees what is stored before a `free`.
; CASE 0: warpcheck validate $S $A --kernel dead_store
define void @dead_store(ptr %p) {
  store i32 1, ptr %p
  call void @free(ptr %p)
  ret void
}

; The alloca is one element too short.
; CASE 1 /past its end/: warpcheck validate $S $A --kernel varying_size
define void @varying_size(i8 noundef %n) {
  %m = or i8 %n, 1
  %k = and i8 %m, 7
  %j = add i8 %k, 1
  %a = alloca i32, i8 %j
  %p = getelementptr i32, ptr %a, i8 %k
  store i32 1, ptr %p
  ret void
}

; --- after
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define i32 @ended_early() {
  %a = alloca i32
  call void @llvm.lifetime.start.p0(ptr %a)
  store i32 1, ptr %a
  call void @llvm.lifetime.end.p0(ptr %a)
  %v = load i32, ptr %a
  ret i32 %v
}

define void @started_late() {
  %a = alloca i32
  store i32 1, ptr %a
  call void @llvm.lifetime.start.p0(ptr %a)
  ret void
}

define i32 @allocation_removed() {
  ret i32 0
}

define ptr @check_removed() {
entry:
  %p = call ptr @malloc(i64 4)
  %z = icmp eq ptr %p, null
  br i1 false, label %out, label %yes
yes:
  store i32 1, ptr %p
  br label %out
out:
  ret ptr %p
}

define ptr @returned_contents() {
  %p = call ptr @malloc(i64 4)
  store i32 2, ptr %p
  ret ptr %p
}

define i32 @use_after_free() {
  %p = call ptr @calloc(i64 1, i64 4)
  call void @free(ptr %p)
  %v = load i32, ptr %p
  ret i32 0
}

define void @dead_store(ptr %p) {
  call void @free(ptr %p)
  ret void
}

define void @varying_size(i8 noundef %n) {
  %m = or i8 %n, 1
  %k = and i8 %m, 7
  %j = add i8 %k, 1
  %a = alloca i32, i8 %k
  %p = getelementptr i32, ptr %a, i8 %k
  store i32 1, ptr %p
  ret void
}
