; What has no rule is `ok` where a pass leaves it alone, and `unknown` where its operands change.
; CASE 0: opt-22 -passes=instsimplify -S $S -o after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/i32 %b, i32 2)/i32 %b, i32 3)/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/round.upward/round.downward/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/"deopt"(i32 %a)/"deopt"(i32 %b)/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/call void %callback(i32 %a)/call void %callback(i32 %b)/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/pause/nop/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/asm sideeffect/& inteldialect/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /results differ/: sed 's/call void %callback/call fastcc void %callback/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /thread-local/: sed 's/= thread_local/=/' $S >after.ll; warpcheck validate $S after.ll
; CASE 3 /unsupported/: sed 's/llvm.smul.fix.i32/llvm.amdgcn.other/' $S >both.ll; warpcheck validate both.ll both.ll
declare i32 @llvm.smul.fix.i32(i32, i32, i32)
declare float @llvm.experimental.constrained.fadd.f32(float, float, metadata, metadata)
declare void @leave()
@count = thread_local global i32 0
define i32 @f(i32 %a, i32 %b, ptr %callback) {
  %same = add i32 %a, 0
  %product = call i32 @llvm.smul.fix.i32(i32 %same, i32 %b, i32 2)
  call void @leave() [ "deopt"(i32 %a) ]
  call void %callback(i32 %a)
  call void asm sideeffect "pause", ""()
  store i32 %b, ptr @count
  ret i32 %product
}
define float @g(float %a, float %b) strictfp {
  %sum = call float @llvm.experimental.constrained.fadd.f32(float %a, float %b, metadata !"round.upward", metadata !"fpexcept.strict") strictfp
  ret float %sum
}
