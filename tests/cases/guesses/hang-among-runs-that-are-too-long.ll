; Only a step of 0 hangs. Every other input is stopped in the first loop, and so cannot vouch for the second.
; CASE 0,3 /warning: k: deadlock/: warpcheck check $S --threads 1 --machine stack
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(i32 %step) {
entry:
  %is_zero = icmp eq i32 %step, 0
  br i1 %is_zero, label %second, label %first
first:
  %i = phi i32 [0, %entry], [%i1, %first]
  %i1 = add i32 %i, 1
  %more = icmp ne i32 %i1, 0
  br i1 %more, label %first, label %second
second:
  %j = phi i32 [0, %entry], [0, %first], [%j1, %second]
  %j1 = add i32 %j, %step
  %again = icmp ult i32 %j1, 10
  br i1 %again, label %second, label %end
end:
  ret void
}
