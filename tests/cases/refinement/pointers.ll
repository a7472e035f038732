; What code promises of a pointer: a source may rely on it, and an output has to keep it.
@pair = global [2 x i32] zeroinitializer, align 4
declare void @llvm.assume(i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

; The parameter gives the alignment.
; CASE 0: warpcheck validate $S $A --kernel known_alignment
define i32 @known_alignment(ptr align 16 %p) {
  %v = load i32, ptr %p, align 1
  ret i32 %v
}

; An alloca has no better alignment than it states.
; CASE 1 /not aligned to 8/: warpcheck validate $S $A --kernel stack_alignment
define i32 @stack_alignment() {
  %a = alloca i64, align 4
  store i32 1, ptr %a, align 4
  ret i32 0
}

; So it is for atomics.
; CASE 1 /not aligned to 8/: warpcheck validate $S $A --kernel atomic_alignment
define i32 @atomic_alignment(ptr %p) {
  %v = atomicrmw add ptr %p, i32 1 monotonic, align 4
  ret i32 %v
}

; What is dereferenceable may be loaded early.
; CASE 0: warpcheck validate $S $A --kernel speculated
define i8 @speculated(ptr dereferenceable(2) %p, i1 noundef %c) {
entry:
  br i1 %c, label %yes, label %no
yes:
  %q = getelementptr i8, ptr %p, i64 1
  %v = load i8, ptr %q
  ret i8 %v
no:
  ret i8 0
}

; The source touches only four bytes.
; CASE 1 /dereferenceable for 5/: warpcheck validate $S $A --kernel more_bytes
define i32 @more_bytes(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

; A pointer just past the end is in bounds.
; CASE 0: warpcheck validate $S $A --kernel past_the_end
define ptr @past_the_end() {
  %q = getelementptr i32, ptr @pair, i64 2
  ret ptr %q
}

; The next one is not.
; CASE 1 /poison/: warpcheck validate $S $A --kernel beyond_the_end
define ptr @beyond_the_end() {
  %q = getelementptr i8, ptr @pair, i64 9
  ret ptr %q
}

; Nothing says how large the argument's object is.
; CASE 1 /poison/: warpcheck validate $S $A --kernel guessed_bounds
define ptr @guessed_bounds(ptr noundef nonnull %p) {
  %q = getelementptr i8, ptr %p, i64 4
  ret ptr %q
}

; A caller may pass null.
; CASE 1 /poison/: warpcheck validate $S $A --kernel new_nonnull
define ptr @new_nonnull(ptr noundef %p) {
  ret ptr %p
}

; A caller may pass poison.
; CASE 1 /promised to be defined/: warpcheck validate $S $A --kernel new_noundef
define void @new_noundef(ptr %p) {
  ret void
}

; An assumed alignment holds.
; CASE 0: warpcheck validate $S $A --kernel bundle_used
define i32 @bundle_used(ptr %p) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16) ]
  %v = load i32, ptr %p, align 1
  ret i32 %v
}

; The offset is wrong.
; CASE 1 /alignment that is assumed/: warpcheck validate $S $A --kernel bundle_invented
define i32 @bundle_invented(ptr noundef align 8 %p) {
  ret i32 0
}

; Two arguments may alias.
; CASE 1 /separate storage/: warpcheck validate $S $A --kernel separate
define void @separate(ptr noundef %p, ptr noundef %q) {
  ret void
}

; Only `memmove` allows an overlap.
; CASE 1 /overlap/: warpcheck validate $S $A --kernel overlap
define void @overlap(ptr %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  ret void
}

; There is none.
; CASE 0: warpcheck validate $S $A --kernel no_overlap
define void @no_overlap(ptr noalias %p, ptr %q) {
  call void @llvm.memmove.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  ret void
}

; A pointer in memory may lead to an exported global.
; CASE 1 /returns 1/: warpcheck validate $S $A --kernel loaded_alias
define i32 @loaded_alias(ptr noalias %pp) {
  %p = load ptr, ptr %pp
  store i32 1, ptr %p
  store i32 2, ptr @pair
  %v = load i32, ptr %p
  ret i32 %v
}

; Null is an address here, so the load says nothing about it.
; CASE 1: warpcheck validate $S $A --kernel valid_null
define i1 @valid_null(ptr noundef %p) null_pointer_is_valid {
  %v = load i8, ptr %p
  %z = icmp eq ptr %p, null
  ret i1 %z
}

; Here it does.
; CASE 0: warpcheck validate $S $A --kernel invalid_null
define i1 @invalid_null(ptr noundef %p) {
  %v = load i8, ptr %p
  %z = icmp eq ptr %p, null
  ret i1 %z
}

; No run can tell which object the result may access.
; CASE 3 /provenance/: warpcheck validate $S $A --kernel round_trip
define ptr @round_trip(ptr noundef %p) {
  ret ptr %p
}

; What is loaded may be poison, which `select` stops and `and` does not.
; CASE 3 /memory holds poison/: warpcheck validate $S $A --kernel poison_loaded
define i1 @poison_loaded(ptr %p, i1 noundef %c) {
  %v = load i1, ptr %p
  %r = select i1 %c, i1 %v, i1 false
  ret i1 %r
}

; A pointer may be the last address.
; CASE 1 /poison/: warpcheck validate $S $A --kernel wraps
define ptr @wraps(ptr noundef %p) {
  %q = getelementptr i8, ptr %p, i64 1
  ret ptr %q
}

; The store of a struct leaves its padding undefined.
; CASE 0: warpcheck validate $S $A --kernel padding
define void @padding(ptr %p) {
  store { i8, i32 } zeroinitializer, ptr %p, align 4
  ret void
}

; The other seven bits of a stored `i1` are not specified.
; CASE 1: warpcheck validate $S $A --kernel odd_width
define void @odd_width(ptr %p) {
  store i8 1, ptr %p
  ret void
}

; --- after
@pair = global [2 x i32] zeroinitializer, align 4
declare void @llvm.assume(i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

define i32 @known_alignment(ptr align 16 %p) {
  %v = load i32, ptr %p, align 16
  ret i32 %v
}

define i32 @stack_alignment() {
  %a = alloca i64, align 4
  store i32 1, ptr %a, align 8
  ret i32 0
}

define i32 @atomic_alignment(ptr %p) {
  %v = atomicrmw add ptr %p, i32 1 monotonic, align 8
  ret i32 %v
}

define i8 @speculated(ptr dereferenceable(2) %p, i1 noundef %c) {
  %q = getelementptr inbounds i8, ptr %p, i64 1
  %v = load i8, ptr %q
  %r = select i1 %c, i8 %v, i8 0
  ret i8 %r
}

define i32 @more_bytes(ptr dereferenceable(5) %p) {
  %v = load i32, ptr %p
  ret i32 %v
}

define ptr @past_the_end() {
  %q = getelementptr inbounds i32, ptr @pair, i64 2
  ret ptr %q
}

define ptr @beyond_the_end() {
  %q = getelementptr inbounds i8, ptr @pair, i64 9
  ret ptr %q
}

define ptr @guessed_bounds(ptr noundef nonnull %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 4
  ret ptr %q
}

define nonnull ptr @new_nonnull(ptr noundef %p) {
  ret ptr %p
}

define void @new_noundef(ptr noundef %p) {
  ret void
}

define i32 @bundle_used(ptr %p) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16) ]
  %v = load i32, ptr %p, align 16
  ret i32 %v
}

define i32 @bundle_invented(ptr noundef align 8 %p) {
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8, i64 4) ]
  ret i32 0
}

define void @separate(ptr noundef %p, ptr noundef %q) {
  call void @llvm.assume(i1 true) [ "separate_storage"(ptr %p, ptr %q) ]
  ret void
}

define void @overlap(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  ret void
}

define void @no_overlap(ptr noalias %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 8, i1 false)
  ret void
}

define i32 @loaded_alias(ptr noalias %pp) {
  %p = load ptr, ptr %pp
  store i32 1, ptr %p
  store i32 2, ptr @pair
  %v = load i32, ptr %p
  ret i32 1
}

define i1 @valid_null(ptr noundef %p) null_pointer_is_valid {
  %v = load i8, ptr %p
  %z = icmp eq ptr %p, null
  ret i1 false
}

define i1 @invalid_null(ptr noundef %p) {
  %v = load i8, ptr %p
  %z = icmp eq ptr %p, null
  ret i1 false
}

define ptr @round_trip(ptr noundef %p) {
  %i = ptrtoint ptr %p to i64
  %q = inttoptr i64 %i to ptr
  ret ptr %q
}

define i1 @poison_loaded(ptr %p, i1 noundef %c) {
  %v = load i1, ptr %p
  %r = and i1 %c, %v
  ret i1 %r
}

define ptr @wraps(ptr noundef %p) {
  %q = getelementptr nuw i8, ptr %p, i64 1
  ret ptr %q
}

define void @padding(ptr %p) {
  store i64 0, ptr %p, align 4
  ret void
}

define void @odd_width(ptr %p) {
  store i1 true, ptr %p
  ret void
}
