; One build fuses and the other does not, which only the source can allow. An exact input still shows a wrong operation.
; CASE 3 /floats are rounded/: sed 's/\(fmul\|fadd\)/& contract/' $S > k.ll; amd gfx900 k.ll; mv k.s fused.s; amd gfx900 $S; warpcheck validate fused.s k.s
; CASE 1: amd gfx900 $S; sed s/v_add_f64/v_max_f64/ k.s > wrong.s; warpcheck validate k.s wrong.s
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @k(ptr addrspace(1) %out, double %a, double %b, double %c) {
  %product = fmul double %a, %b
  %sum = fadd double %product, %c
  store double %sum, ptr addrspace(1) %out
  ret void
}
