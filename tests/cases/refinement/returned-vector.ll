; The call gives back its argument, so the pass is right.
; CASE 0,3: warpcheck validate $S $A
define <2 x i32> @f() {
  %x = call <2 x i32> @same(<2 x i32> zeroinitializer)
  ret <2 x i32> %x
}

declare <2 x i32> @same(<2 x i32> returned)
; --- after
define <2 x i32> @f() {
  %x = call <2 x i32> @same(<2 x i32> zeroinitializer)
  ret <2 x i32> zeroinitializer
}

declare <2 x i32> @same(<2 x i32> returned)
