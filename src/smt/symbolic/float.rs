//! IEEE 754 arithmetic on terms, as `warp::float` does it on bits.
//!
//! The z3 crate cannot turn bits into a float, so each operation is written in SMT-LIB and parsed once.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use z3::Solver;
use z3::ast::{Ast, BV};

use super::term::resize;
use crate::kernel::{FloatFormat, Opcode};

/// Each operation that has been used, as a term over three placeholders.
#[derive(Default)]
pub struct Floats(RefCell<FxHashMap<(Opcode, u8), BV>>);

impl Floats {
    pub fn are_used(&self) -> bool {
        !self.0.borrow().is_empty()
    }

    pub fn apply(&self, opcode: Opcode, width: u8, args: [&BV; 3]) -> BV {
        let placeholders = ["float.a", "float.b", "float.c"].map(|name| BV::new_const(name, 64));
        let args = args.map(|arg| resize(arg, 64));
        let pairs: Vec<(&BV, &BV)> = placeholders.iter().zip(&args).collect();
        self.0.borrow_mut().entry((opcode, width)).or_insert_with(|| parse(opcode, width)).substitute(&pairs)
    }
}

/// The exponent and significand bits, as SMT-LIB writes them.
fn spelled(format: FloatFormat) -> String {
    format!("{} {}", format.width() - format.fraction_bits() - 1, format.fraction_bits() + 1)
}

/// The bits of a float, with the one NaN that we make.
fn bits_of(float: &str, format: FloatFormat) -> String {
    let nan = format!("(_ bv{} {})", format.bits(f64::NAN), format.width());
    format!("(let ((r {float})) (ite (fp.isNaN r) {nan} (fp.to_ieee_bv r)))")
}

/// The result, in terms of the floats `a`, `b` and `c` and the integer `float.a`.
fn formula(opcode: Opcode, width: u8) -> String {
    use Opcode::*;
    let result = opcode.result_format(width);
    let format = spelled(FloatFormat::of_width(width));
    let float = |text: &str| bits_of(text, result);
    let bits = format!("((_ extract {} 0) float.a)", width - 1);
    let flag = |text: &str| format!("(ite {text} #b1 #b0)");
    let power = |exponent: u8| format!("((_ to_fp {format}) RNE {}.0)", 1u128 << exponent);
    let first_if = |ordered: &str, sign: &str| {
        float(&format!("(ite (or (fp.isNaN b) ({ordered} a b) (and (fp.eq a b) ({sign} a))) a b)"))
    };
    match opcode {
        Fadd => float("(fp.add RNE a b)"),
        Fsub => float("(fp.sub RNE a b)"),
        Fmul => float("(fp.mul RNE a b)"),
        Fdiv => float("(fp.div RNE a b)"),
        // `fp.rem` rounds its quotient to the nearest integer, and we round it towards zero.
        Frem => float(
            "(let ((near (fp.rem (fp.abs a) (fp.abs b))))
               (let ((size (fp.abs (ite (and (fp.isNegative near) (not (fp.isZero near))) (fp.add RNE near (fp.abs b)) near))))
                 (ite (fp.isNegative a) (fp.neg size) size)))",
        ),
        Fma => float("(fp.fma RNE a b c)"),
        Fsqrt => float("(fp.sqrt RNE a)"),
        Fmin => first_if("fp.lt", "fp.isNegative"),
        Fmax => first_if("fp.gt", "fp.isPositive"),
        Ffloor => float("(fp.roundToIntegral RTN a)"),
        Fceil => float("(fp.roundToIntegral RTP a)"),
        Ftrunc => float("(fp.roundToIntegral RTZ a)"),
        Frint => float("(fp.roundToIntegral RNE a)"),
        Itof => float(&format!("((_ to_fp {format}) RNE float.a)")),
        Utof => float(&format!("((_ to_fp_unsigned {format}) RNE float.a)")),
        Feq => flag("(fp.eq a b)"),
        Flt => flag("(fp.lt a b)"),
        Fle => flag("(fp.leq a b)"),
        Funord => flag("(or (fp.isNaN a) (fp.isNaN b))"),
        Ftoi => format!(
            "(ite (fp.isNaN a) (_ bv0 64) (ite (fp.geq a {0}) #x7fffffffffffffff
               (ite (fp.leq a (fp.neg {0})) #x8000000000000000 ((_ fp.to_sbv 64) RTZ a))))",
            power(63)
        ),
        Ftou => format!(
            "(ite (not (fp.geq a {})) (_ bv0 64) (ite (fp.geq a {}) #xffffffffffffffff ((_ fp.to_ubv 64) RTZ a)))",
            power(0),
            power(64)
        ),
        Fconvert | FromHalf | ToHalf | FromBfloat | ToBfloat => float(&format!("((_ to_fp {}) RNE a)", spelled(result))),
        Fflush => format!("(ite (fp.isSubnormal a) (bvand {bits} (_ bv{} {width})) {bits})", result.sign_bit()),
        // All that a proof may use is that equal operands give equal results.
        _ if opcode.is_transcendental() => format!("({opcode:?}{width} {bits})"),
        other => unreachable!("{other:?} is an integer operation"),
    }
}

fn parse(opcode: Opcode, width: u8) -> BV {
    let each = |text: &dyn Fn(&str) -> String| ["a", "b", "c"].map(text).concat();
    let declarations = each(&|name| format!("(declare-const float.{name} (_ BitVec 64))"))
        + &format!("(declare-fun {opcode:?}{width} ((_ BitVec {width})) (_ BitVec {width}))");
    let format = opcode.operand_format(width);
    let floats = each(&|name| {
        format!("({name} ((_ to_fp {}) ((_ extract {} 0) float.{name})))", spelled(format), format.width() - 1)
    });
    let holder = Solver::new();
    holder.from_string(format!(
        "{declarations} (declare-fun result ((_ BitVec {})) Bool) (assert (result (let ({floats}) {})))",
        opcode.result_width(width),
        formula(opcode, width)
    ));
    let parsed = holder.get_assertions().first().and_then(|result| result.nth_child(0)?.as_bv());
    parsed.unwrap_or_else(|| unreachable!("the formula for {opcode:?} is well formed"))
}
