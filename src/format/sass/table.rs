//! The data instructions: one row a family.

use super::decoder::{Decoded, Decoder, Unknown};
use super::memory::Window;
use super::{arithmetic, arrivals, bits, compare, flags, float, halves, lanes, launch, memory, opaque, runtime};
use crate::kernel::{Op, OpKind, Opcode};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Era {
    Maxwell,
    Volta,
    Both,
}
use Era::*;

type Rule = fn(&mut Decoder) -> Decoded;

/// The era, the opcodes that run in each lane, those that run once on uniform registers, and their rule.
#[rustfmt::skip]
static ROWS: &[(Era, &[&str], &[&str], Rule)] = &[
    (Both,    &["MOV", "MOV32I"],            &["UMOV"],   bits::mov),
    (Both,    &["SEL"],                      &["USEL"],   bits::select),
    (Both,    &["LOP3"],                     &["ULOP3"],  bits::lop3),
    (Maxwell, &["LOP", "LOP32I"],            &[],         bits::logic),
    (Both,    &["SHF"],                      &["USHF"],   bits::funnel_shift),
    (Maxwell, &["SHL", "SHR"],               &[],         bits::shift),
    (Maxwell, &["BFE"],                      &[],         bits::bfe),
    (Maxwell, &["BFI"],                      &[],         bits::bfi),
    (Volta,   &["SGXT"],                     &["USGXT"],  bits::sgxt),
    (Volta,   &["BMSK"],                     &["UBMSK"],  bits::bmsk),
    (Both,    &["PRMT"],                     &["UPRMT"],  bits::permute),
    (Both,    &["POPC"],                     &["UPOPC"],  |d| bits::unary(d, Opcode::Popcount)),
    (Volta,   &["BREV"],                     &["UBREV"],  |d| bits::unary(d, Opcode::Brev)),
    (Both,    &["FLO"],                      &["UFLO"],   bits::find_leading_one),
    (Both,    &["P2R"],                      &["UP2UR"],  bits::pack_predicates),
    (Both,    &["R2P"],                      &["UR2UP"],  bits::unpack_predicates),

    (Both,    &["IADD", "IADD32I"],          &[],         arithmetic::add),
    (Volta,   &["VIADD"],                    &["UVIADD"], arithmetic::add),
    (Both,    &["IADD3"],                    &["UIADD3"], arithmetic::add3),
    (Both,    &["LEA"],                      &["ULEA"],   arithmetic::shift_and_add),
    (Maxwell, &["ISCADD", "ISCADD32I"],      &[],         arithmetic::shift_and_add),
    (Volta,   &["IMAD"],                     &["UIMAD"],  arithmetic::multiply_add),
    (Maxwell, &["IMUL", "IMUL32I"],          &[],         arithmetic::multiply),
    (Maxwell, &["XMAD"],                     &[],         arithmetic::xmad),
    (Both,    &["IMNMX"],                    &["UIMNMX"], arithmetic::min_or_max),
    (Volta,   &["VIMNMX", "VIMNMX3", "VIADDMNMX"], &["UVIMNMX"], arithmetic::min_or_max),
    (Maxwell, &["VMNMX"],                    &[],         arithmetic::video_min_or_max),
    (Volta,   &["IABS"],                     &["UIABS"],  arithmetic::absolute),
    (Both,    &["IDP"],                      &[],         arithmetic::dot_product),
    (Volta,   &["VABSDIFF4"],                &[],         arithmetic::byte_distances),
    (Maxwell, &["I2I"],                      &[],         arithmetic::convert),

    (Both,    &["ISETP"],                    &["UISETP"], compare::isetp),
    (Maxwell, &["ISET"],                     &[],         compare::iset),
    (Maxwell, &["ICMP"],                     &[],         compare::icmp),
    (Maxwell, &["PSETP"],                    &[],         compare::psetp),
    (Maxwell, &["PSET"],                     &[],         compare::pset),
    (Maxwell, &["CSETP"],                    &[],         |d| compare::set_predicates(d, flags::test)),
    (Volta,   &["PLOP3"],                    &["UPLOP3"], compare::plop3),

    (Both,    &["FADD", "FADD32I", "DADD"],  &["UFADD"],  |d| float::arithmetic(d, Opcode::Fadd)),
    (Both,    &["FMUL", "FMUL32I", "DMUL"],  &["UFMUL"],  |d| float::arithmetic(d, Opcode::Fmul)),
    (Both,    &["FFMA", "FFMA32I", "DFMA"],  &["UFFMA"],  |d| float::arithmetic(d, Opcode::Fma)),
    (Both,    &["FMNMX", "FMNMX3", "DMNMX"], &["UFMNMX"], float::min_or_max),
    (Volta,   &["FSEL"],                     &["UFSEL"],  float::select),
    (Both,    &["FSETP", "DSETP"],           &["UFSETP"], compare::fsetp),
    (Both,    &["FSET", "DSET"],             &["UFSET"],  |d| compare::set_register(d, float::test)),
    (Both,    &["I2F", "I2FP"],              &["UI2F", "UI2FP"], float::from_integer),
    (Both,    &["F2I"],                      &["UF2I"],   float::to_integer),
    (Both,    &["F2F", "FRND"],              &["UF2F", "UFRND"], float::convert),
    (Both,    &["MUFU"],                     &[],         float::approximation),
    (Both,    &["FCHK"],                     &[],         float::check_division),
    (Maxwell, &["RRO"],                      &[],         float::reduce_range),
    (Both,    &["HADD2", "HADD2_32I"],       &[],         |d| halves::arithmetic(d, Opcode::Fadd)),
    (Both,    &["HMUL2", "HMUL2_32I"],       &[],         |d| halves::arithmetic(d, Opcode::Fmul)),
    (Both,    &["HFMA2"],                    &[],         |d| halves::arithmetic(d, Opcode::Fma)),
    (Volta,   &["HMNMX2"],                   &[],         halves::min_or_max),
    (Both,    &["HSETP2"],                   &[],         halves::set_predicates),
    (Both,    &["HSET2"],                    &[],         halves::set_register),
    (Volta,   &["F2FP"],                     &[],         halves::pack),
    (Volta,   &["TEX", "TLD"],               &[],         opaque::fetch),
    (Volta,   &["HMMA", "IMMA", "DMMA"],     &[],         opaque::multiply_matrices),

    (Both,    &["LDG", "LD"],                &[],         |d| memory::load(d, Window::None)),
    (Both,    &["LDL"],                      &[],         |d| memory::load(d, Window::Local)),
    (Both,    &["LDS"],                      &[],         |d| memory::load(d, Window::Shared)),
    (Volta,   &["LDGSTS"],                   &[],         memory::copy_to_shared),
    (Volta,   &["LDGDEPBAR"],                &[],         memory::fence),
    (Volta,   &["LDSM"],                     &[],         memory::load_matrices),
    (Volta,   &["QSPC"],                     &[],         memory::ask_space),
    (Both,    &["LDC"],                      &["ULDC", "LDCU"], memory::load_constant),
    (Both,    &["STG", "ST"],                &[],         |d| memory::store(d, Window::None)),
    (Both,    &["STL"],                      &[],         |d| memory::store(d, Window::Local)),
    (Both,    &["STS"],                      &[],         |d| memory::store(d, Window::Shared)),
    (Both,    &["ATOM", "ATOMG", "RED", "REDG"], &[],     |d| memory::atomic(d, Window::None)),
    (Volta,   &["SYNCS", "ARRIVES"],         &[],         arrivals::decode),
    (Volta,   &["SULD", "SUST"],             &[],         memory::on_surface),
    (Both,    &["ATOMS"],                    &[],         |d| memory::atomic(d, Window::Shared)),
    (Both,    &["NOP", "MEMBAR", "FENCE", "DEPBAR", "CCTL", "ERRBAR", "CGAERRBAR", "NANOSLEEP"], &[], memory::fence),

    (Both,    &["S2R", "CS2R"],              &["S2UR", "CS2UR"], launch::special_register),
    (Both,    &["VOTE"],                     &["VOTEU"],  lanes::vote),
    (Both,    &["SHFL"],                     &[],         lanes::shuffle),
    (Volta,   &[],                           &["R2UR"],   lanes::to_uniform),
    (Volta,   &[],                           &["REDUX"],  lanes::reduce),
    (Volta,   &["MATCH"],                    &[],         lanes::matching),
    (Both,    &["B2R"],                      &[],         lanes::barrier_result),
    (Volta,   &["LEPC"],                     &[],         runtime::return_address),
    (Both,    &["BPT"],                      &[],         trap),
];

/// `BPT.TRAP` is what `unreachable` and a failed assertion compile to.
fn trap(d: &mut Decoder) -> Decoded {
    d.required(&[("TRAP", ())])?;
    d.statement.fields.clear();
    d.stream.push(Op::from(OpKind::Assume(0.into())));
    Ok(())
}

/// Decodes the instruction at hand as a data instruction.
pub fn decode(d: &mut Decoder) -> Decoded {
    let (era, opcode) = (if d.is_maxwell() { Maxwell } else { Volta }, d.statement.opcode);
    for &(_, each_lane, uniform, rule) in ROWS.iter().filter(|row| row.0 == era || row.0 == Both) {
        d.uniform = era == Volta && uniform.contains(&opcode);
        if d.uniform || each_lane.contains(&opcode) {
            return rule(d);
        }
    }
    Err(Unknown(String::new()))
}
