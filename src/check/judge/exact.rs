//! Whether a run's floats were all exact, so that fusing or reordering its operations would change nothing.

use crate::kernel::{FloatFormat, Op, OpKind, Opcode};
use crate::run::Watcher;
use crate::warp::{Mask, Warp, scalar};

#[derive(Default)]
pub struct Exactness {
    pub has_floats: bool,
    /// Whether an operation rounded, or met a NaN, an infinity or a subnormal.
    pub is_inexact: bool,
}

fn is_ordinary(bits: u64, format: FloatFormat) -> bool {
    format.value(bits).is_finite() && !format.is_subnormal(bits)
}

fn is_exact(opcode: Opcode, width: u8, args: [u64; 3]) -> bool {
    use Opcode::*;
    let (format, result_format) = (opcode.operand_format(width), opcode.result_format(width));
    if matches!(opcode, Itof | Utof) {
        return true;
    }
    let Ok(result) = scalar::on_bits(opcode, width, args) else { return false };
    if !args[..opcode.arity()].iter().all(|&bits| is_ordinary(bits, format)) {
        return false;
    }
    if matches!(opcode, Feq | Flt | Fle | Funord | Ftoi | Ftou) {
        return true;
    }
    let ([a, b, c], made) = (args.map(|bits| format.value(bits)), result_format.value(result));
    let is_sum = |a: f64, b: f64| made - a == b && made - b == a;
    let is_exact = match opcode {
        Fadd => is_sum(a, b),
        Fsub => is_sum(a, -b),
        Fmul => a.mul_add(b, -made) == 0.0,
        Fma => a.mul_add(b, -format.value(format.bits(a * b))) == 0.0 && is_sum(a * b, c),
        Fdiv => made.mul_add(b, -a) == 0.0,
        Fsqrt => made.mul_add(made, -a) == 0.0,
        Fconvert | ToHalf | ToBfloat => made == a,
        _ => !opcode.is_transcendental(),
    };
    is_exact && is_ordinary(result, result_format)
}

impl Watcher for Exactness {
    fn before(&mut self, op: &Op, active: Mask, warp: &Warp) {
        match op.kind {
            OpKind::Compute { opcode, width, args, .. } if opcode.is_float() => {
                self.has_floats = true;
                let bits = |lane| args.map(|arg| warp.data.registers.get(arg, lane).cut(width).bits);
                self.is_inexact |= active.iter().any(|lane| !is_exact(opcode, width, bits(lane)));
            }
            OpKind::Atomic { atomic, .. } => self.is_inexact |= atomic.is_float(),
            _ => {}
        }
    }

    fn after(&mut self, _: &Op, _: Mask, _: &mut Warp) {}
}
