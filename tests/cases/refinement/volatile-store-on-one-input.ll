; Final memory is the same on all inputs, but on one the output makes a volatile store less.
; CASE 1,3 /volatile|Z3/: warpcheck validate $S $A --all-inputs --solve 0 --samples 1
define void @f(ptr %p, i32 %x) {
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  ret void
}
; --- after
define void @f(ptr %p, i32 %x) {
  %h = mul i32 %x, 2654435761
  %is_it = icmp eq i32 %h, 305419896
  br i1 %is_it, label %second, label %first
first:
  store volatile i32 1, ptr %p
  br label %second
second:
  store volatile i32 2, ptr %p
  ret void
}
