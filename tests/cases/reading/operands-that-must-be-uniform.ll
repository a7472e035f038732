; The hardware takes these from a scalar register, so an input on which they differ between lanes shows nothing.
; CASE 0,3 /0 fail/: amd gfx900 $S && warpcheck validate $S k.s
target triple = "amdgcn-amd-amdhsa"

define i32 @lane(i32 %value, i32 %lane) convergent {
  %r = call i32 @llvm.amdgcn.readlane.i32(i32 %value, i32 %lane)
  ret i32 %r
}

define i1 @mask(i64 %mask) convergent {
  %r = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 %mask)
  ret i1 %r
}

declare i32 @llvm.amdgcn.readlane.i32(i32, i32)
declare i1 @llvm.amdgcn.inverse.ballot.i64(i64)
