; RUN: opt -S -passes=indvars %s
; indvars sinks the token out of the entry, past a loop that does not use it, and the verifier aborts:
; "Entry intrinsic can occur only in the entry block."
declare void @meet() convergent
declare token @llvm.experimental.convergence.entry()
define void @f(i32 %count) convergent {
entry:
  %token = call token @llvm.experimental.convergence.entry()
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %n, 1
  %again = icmp ne i32 %n, %count
  br i1 %again, label %loop, label %exit
exit:
  call void @meet() [ "convergencectrl"(token %token) ]
  ret void
}
