; A store through a pointer to constant memory is undefined, whatever the pointer is cast to.
; CASE 0: sed '/^  store i8 0/d' $S >after.ll; warpcheck validate $S after.ll
; CASE 1: sed 's/addrspace(4)/addrspace(1)/' $S >before.ll; sed '/^  store i8 0/d' before.ll >after.ll; warpcheck validate before.ll after.ll
target triple = "amdgcn-amd-amdhsa"
define i32 @f(ptr addrspace(4) %p, i1 %writes) {
entry:
  br i1 %writes, label %write, label %done
write:
  %flat = addrspacecast ptr addrspace(4) %p to ptr
  store i8 0, ptr %flat
  br label %done
done:
  ret i32 1
}
