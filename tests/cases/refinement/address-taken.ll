; Whoever gets its address can call the internal function, so it needs a verdict of its own.
; CASE 1 /mismatch: callback/: warpcheck validate $S $A
declare void @register(ptr)
define internal i32 @callback(i32 %x) {
  ret i32 %x
}
define void @f() {
  call void @register(ptr @callback)
  ret void
}
; --- after
declare void @register(ptr)
define internal i32 @callback(i32 %x) {
  ret i32 0
}
define void @f() {
  call void @register(ptr @callback)
  ret void
}
