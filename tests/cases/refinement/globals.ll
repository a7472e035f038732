; Globals, and functions whose addresses are taken.
@weak = weak constant i32 1
@settings = internal global [2 x i32] [i32 5, i32 6]
@fixed = external constant i32
@aligned = global i64 0, align 4
declare void @register(ptr)
define weak i32 @replaceable() {
  ret i32 1
}
define internal i32 @first() {
  ret i32 1
}
define internal i32 @second() {
  ret i32 2
}

; The linker may pick another value.
; CASE 1: warpcheck validate $S $A --kernel weak_global
define i32 @weak_global() {
  %v = load i32, ptr @weak
  ret i32 %v
}

; Or another body.
; CASE 1 /@replaceable/: warpcheck validate $S $A --kernel weak_function
define i32 @weak_function() {
  %v = call i32 @replaceable()
  ret i32 %v
}

; An internal global that nothing writes keeps its first value.
; CASE 0: warpcheck validate $S $A --kernel never_written
define i32 @never_written() {
  %p = getelementptr i32, ptr @settings, i64 1
  %v = load i32, ptr %p
  ret i32 %v
}

; Even with the value that it has.
; CASE 1 /constant is written/: warpcheck validate $S $A --kernel constant_written
define void @constant_written() {
  %v = load i32, ptr @fixed
  ret void
}

; The pass has raised the alignment of the definition too.
; CASE 0: warpcheck validate $S $A --kernel raised_alignment
define i64 @raised_alignment() {
  %v = load i64, ptr @aligned, align 4
  ret i64 %v
}

; A function's address is a value.
; CASE 1 /@register/: warpcheck validate $S $A --kernel other_function
define void @other_function() {
  call void @register(ptr @first)
  call void @register(ptr @second)
  ret void
}

; --- after
@weak = weak constant i32 1
@settings = internal global [2 x i32] [i32 5, i32 6]
@fixed = external constant i32
@aligned = global i64 0, align 16
declare void @register(ptr)
define weak i32 @replaceable() {
  ret i32 1
}
define internal i32 @first() {
  ret i32 1
}
define internal i32 @second() {
  ret i32 2
}

define i32 @weak_global() {
  %v = load i32, ptr @weak
  ret i32 1
}

define i32 @weak_function() {
  ret i32 1
}

define i32 @never_written() {
  ret i32 6
}

define void @constant_written() {
  %v = load i32, ptr @fixed
  store i32 %v, ptr @fixed
  ret void
}

define i64 @raised_alignment() {
  %v = load i64, ptr @aligned, align 16
  ret i64 %v
}

define void @other_function() {
  call void @register(ptr @second)
  call void @register(ptr @second)
  ret void
}
