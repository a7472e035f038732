; Some callers would divide by zero, and others not. That is a warning, and no finding.
; CASE 0 /^warning: f: fault on a guessed input/: warpcheck check $S
; CASE 0 /"warnings":\[\{"verdict":"fault"/: warpcheck check $S --json
; CASE 1 /^fault: /: warpcheck check $S --strict
; CASE 0: warpcheck check $S --strict --arg y=3
; CASE 0: warpcheck check $S --strict --arg arg1=3
; CASE 1: warpcheck check $S --arg y=0
; CASE 2 /no argument or buffer `z`/: warpcheck check $S --arg z=0
define i32 @f(i32 %x, i32 %y) {
  %q = udiv i32 %x, %y
  ret i32 %q
}
