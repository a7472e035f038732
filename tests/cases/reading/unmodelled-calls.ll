; What is not modelled is named with its line, and costs the verdict only of a function in which a lane gets there.
; CASE 3 /`nop` in inline assembly is unsupported \(line 6\)/: warpcheck check $S --kernel assembly
; CASE 3 /the intrinsic `llvm.odd.i32` is unsupported \(line 10\)/: warpcheck check $S --kernel intrinsic
; CASE 0 /no input reaches the code that is not modelled/: warpcheck check $S --kernel unreached
define void @assembly() {
  call void asm "nop", ""()
  ret void
}
define i32 @intrinsic(i32 %x) {
  %r = call i32 @llvm.odd.i32(i32 %x)
  ret i32 %r
}
define void @unreached(i32 %x) {
entry:
  %never = icmp ne i32 %x, %x
  br i1 %never, label %odd, label %done
odd:
  call void asm "nop", ""()
  br label %done
done:
  ret void
}
