//! The instructions: one row a family.

use super::lifter::{Lifted, Lifter, unknown};
use super::types::Type;
use super::{
    addresses, arrivals, calls, compare, convert, floats, integers, lanes, matrices, memory, surfaces, textures,
};
use crate::kernel::Opcode::*;

/// Instructions that only concern timing, caches, or the order of accesses under a weaker model than ours.
const NO_EFFECT: [&str; 10] = [
    "membar",
    "fence",
    "nanosleep",
    "prefetch",
    "prefetchu",
    "applypriority",
    "pmevent",
    "griddepcontrol",
    "setmaxnreg",
    "brkpt",
];

/// Decodes the instruction at hand.
pub fn decode(p: &mut Lifter) -> Lifted {
    let is_float =
        p.modifiers.iter().find_map(|modifier| Type::named(modifier)).is_some_and(|of| of.format().is_some());
    match (p.stem, is_float) {
        ("mov", _) => convert::mov(p),
        ("cvt", _) => convert::convert(p),
        ("setp", _) => compare::set_predicate(p),
        ("set", _) => compare::set(p),
        ("selp", _) => compare::select(p),
        ("slct", _) => compare::select_by_sign(p),
        ("testp", _) => compare::test_class(p),

        ("add", true) => floats::arithmetic(p, Fadd),
        ("sub", true) => floats::arithmetic(p, Fsub),
        ("mul", true) => floats::arithmetic(p, Fmul),
        ("fma" | "mad", true) => floats::arithmetic(p, Fma),
        ("div" | "rcp", true) => floats::arithmetic(p, Fdiv),
        ("sqrt" | "rsqrt", true) => floats::arithmetic(p, Fsqrt),
        ("min", true) => floats::arithmetic(p, Fmin),
        ("max", true) => floats::arithmetic(p, Fmax),
        ("ex2", true) => floats::arithmetic(p, Fexp2),
        ("lg2", true) => floats::arithmetic(p, Flog2),
        ("sin", true) => floats::arithmetic(p, Fsin),
        ("cos", true) => floats::arithmetic(p, Fcos),
        ("tanh", true) => floats::arithmetic(p, Ftanh),
        ("abs" | "neg" | "copysign", true) => floats::on_sign(p),

        ("add" | "addc" | "sub" | "subc", _) => integers::add(p),
        ("mul" | "mad" | "madc" | "mul24" | "mad24", _) => integers::multiply(p),
        ("div" | "rem", _) => integers::divide(p),
        ("and" | "or" | "xor" | "min" | "max" | "sad", _) => integers::binary(p),
        ("not" | "cnot" | "neg" | "abs" | "brev" | "popc" | "clz" | "bfind", _) => integers::unary(p),
        ("shl" | "shr" | "bfe" | "bfi" | "szext" | "bmsk", _) => integers::on_field(p),
        ("lop3" | "shf" | "prmt" | "dp4a" | "dp2a" | "vabsdiff4", _) => integers::on_three_words(p),

        ("cvta", _) => addresses::convert(p),
        ("isspacep", _) => addresses::ask_space(p),
        ("ld" | "ldu", _) => memory::load(p),
        ("st", _) => memory::store(p),
        ("atom" | "red", _) => memory::atomic(p),
        ("cp", _) if p.modifiers.contains(&"mbarrier") => arrivals::after_copies(p),
        ("cp", _) => memory::copy(p),
        ("tex" | "tld4" | "txq", _) => textures::fetch(p),
        ("suld" | "sust", _) => surfaces::access(p),
        ("mma" | "wmma" | "movmatrix", _) => matrices::on_fragments(p),
        ("ldmatrix", _) => matrices::load_rows(p),

        ("bar" | "barrier", _) => lanes::barrier(p),
        ("mbarrier", _) => arrivals::on_barrier(p),
        ("activemask" | "vote" | "shfl" | "match" | "redux" | "elect", _) => lanes::within_warp(p),

        ("bra" | "brx" | "ret" | "exit" | "trap", _) => calls::jump(p),
        ("call", _) => calls::call(p),
        (stem, _) if NO_EFFECT.contains(&stem) => {
            (p.modifiers, p.fields) = (Vec::new(), &[]);
            Ok(())
        }
        _ => unknown(""),
    }
}
