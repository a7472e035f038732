//! Integer sums and products.
//!
//! A sum is taken over 64 bits, so that its carries lie above the word. `-a` counts as `~a + 1` there,
//! which makes a subtraction carry exactly when it does not borrow.

use super::decoder::{Decoded, Decoder, ONE, ONES, Slot, Unknown, ZERO};
use super::flags::{self, CARRY};
use super::statement::{Kind, Register};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand;
use crate::lift::{Build, Fields};

/// The operands and results of one sum.
struct Sum {
    dest: Register,
    /// Set by one carry, and by two.
    carries: [Register; 2],
    sets_flags: bool,
    /// `.X`: carries come in, and a negated term is only inverted.
    extended: bool,
    terms: Vec<Operand>,
}

impl Sum {
    fn start(d: &mut Decoder) -> Decoded<Sum> {
        let sets_flags = flags::are_set(d);
        let (dest, carries) = (d.dest()?, [d.optional_predicate_dest()?, d.optional_predicate_dest()?]);
        if d.is_maxwell() && carries[0].number.is_some() {
            return Err(Unknown("with a predicate result".into()));
        }
        Ok(Sum { dest, carries, sets_flags, extended: d.flag("X"), terms: Vec::new() })
    }

    /// Takes the next operand's sign. Volta writes that of an extended sum as `~`.
    fn negates(&self, d: &mut Decoder) -> bool {
        d.sign(if self.extended && !d.is_maxwell() { '~' } else { '-' })
    }

    fn push(&mut self, d: &mut Decoder, term: Operand, negated: bool) {
        self.terms.push(if negated { d.word(Xor, term, ONES) } else { term });
        self.terms.extend((negated && !self.extended).then_some(ONE));
    }

    fn take(&mut self, d: &mut Decoder) -> Decoded {
        let (negated, term) = (self.negates(d), d.source()?);
        self.push(d, term, negated);
        Ok(())
    }

    /// Adds up, with the `carries_in` predicates that an extended sum has since Volta.
    fn finish(mut self, d: &mut Decoder, carries_in: usize) -> Decoded {
        if self.extended && d.is_maxwell() {
            self.terms.push(d.slot(CARRY).into());
        } else if self.extended {
            for _ in 0..carries_in {
                self.terms.push(d.predicate()?);
            }
        }
        let width = if self.sets_flags || self.carries.iter().any(|carry| carry.number.is_some()) { 64 } else { 32 };
        let terms = self.terms.into_iter().filter(|&term| term != ZERO);
        let sum = terms.reduce(|sum, term| d.op(Add, width, [sum, term])).unwrap_or(ZERO);
        d.write(self.dest, sum)?;
        for (carry, count) in self.carries.into_iter().zip(1..) {
            d.write_with(carry, |d| d.wide(Leu, (count << 32).into(), sum));
        }
        if self.sets_flags {
            flags::set(d, sum, self.extended);
        }
        Ok(())
    }
}

/// A sum of `count` pairs, as since Blackwell.
fn add_pairs(d: &mut Decoder, count: usize) -> Decoded {
    let (dest, mut total) = (d.dest()?, ZERO);
    d.no_predicate_results()?;
    for _ in 0..count {
        let (opcode, term) = (if d.sign('-') { Sub } else { Add }, d.pair()?);
        total = d.wide(opcode, total, term);
    }
    d.write_pair(dest, total)
}

/// `IADD`, `IADD32I` and `VIADD`.
pub fn add(d: &mut Decoder) -> Decoded {
    if d.width() == 64 {
        return add_pairs(d, 2);
    }
    if let Some(width) = d.choice(&[("16x2", 16), ("U8x4", 8)]) {
        let (dest, a, opcode, b) = (d.dest()?, d.source()?, if d.sign('-') { Sub } else { Add }, d.source()?);
        return d.write(dest, on_fields(d, opcode, width, a, b));
    }
    let mut sum = Sum::start(d)?;
    sum.take(d)?;
    sum.take(d)?;
    sum.finish(d, 1)
}

pub fn add3(d: &mut Decoder) -> Decoded {
    if d.width() == 64 {
        return add_pairs(d, 3);
    }
    let mut sum = Sum::start(d)?;
    if !d.is_maxwell() {
        for _ in 0..3 {
            sum.take(d)?;
        }
        return sum.finish(d, 2);
    }
    let shift = d.choice(&[("RS", Shr), ("LS", Shl)]);
    for position in 0..3 {
        let (negated, half) = (sum.negates(d), d.suffix(&[("H0", 0), ("H1", 16)]));
        let is_literal = matches!(d.peek(), Some(Kind::Word(_)));
        let term = match (d.source()?, half) {
            // nvdisasm prints these 20 bits without their sign.
            (Operand::Imm(bits @ 0x8_0000..=0xf_ffff), _) if is_literal => (bits | 0xfff0_0000).into(),
            (term, Some(shift)) => d.field_of(term, shift, 16, false),
            (term, None) => term,
        };
        if negated && shift.is_some() {
            return Err(Unknown("with a negated operand".into()));
        }
        sum.push(d, term, negated);
        if let (1, Some(shift)) = (position, shift) {
            let first_two = d.wide(Add, sum.terms[0], sum.terms[1]);
            let shifted = d.wide(shift, first_two, 16);
            sum.terms = vec![d.op(Mov, 32, [shifted])];
        }
    }
    sum.finish(d, 2)
}

/// `LEA` and `ISCADD`: `(a << n) + b`. With `.HI`, the upper word of the pair `c:a` after that shift.
pub fn shift_and_add(d: &mut Decoder) -> Decoded {
    if d.is_maxwell() {
        // It tells a generic access which memory the address is in, and here the address itself says so.
        let hint = d.optional_predicate_dest()?;
        d.write(hint, Operand::Undef)?;
    }
    let mut sum = Sum::start(d)?;
    let (negated, a) = (sum.negates(d), d.source()?);
    sum.take(d)?;
    let upper = match d.flag("HI") {
        true if d.flag("SX32") => Some(d.word(Sar, a, 31)),
        true => Some(d.source()?),
        false => None,
    };
    let amount = if d.is_maxwell() && d.remaining() == 0 { 0 } else { d.literal(31)? };
    let shifted = match upper {
        Some(upper) => {
            let pair = d.join(a, upper);
            let shifted = d.wide(Shl, pair, amount);
            d.wide(Shr, shifted, 32)
        }
        None => d.word(Shl, a, amount),
    };
    sum.push(d, shifted, negated);
    sum.finish(d, 1)
}

/// `IMAD` since Volta. `.WIDE` and `.HI` add a pair to the whole product, and keep all or the upper word.
pub fn multiply_add(d: &mut Decoder) -> Decoded {
    // These only say which operands are trivial.
    d.ignore(&["MOV", "SHL", "IADD"]);
    let (signed, keeps_all) = (!d.flag("U32"), d.choice(&[("WIDE", true), ("HI", false)]));
    let mut sum = Sum::start(d)?;
    let (a, b) = (d.source()?, d.source()?);
    let Some(keeps_all) = keeps_all else {
        sum.terms.push(d.word(Mul, a, b));
        sum.take(d)?;
        return sum.finish(d, 1);
    };
    if sum.carries[1].number.is_some() {
        return Err(Unknown("with two carries".into()));
    }
    let [a, b] = [a, b].map(|factor| if signed { d.op(Sext, 32, [factor]) } else { factor });
    let (product, negated, addend) = (d.wide(Mul, a, b), sum.negates(d), d.pair()?);
    let addend = if negated { d.op(Not, 64, [addend]) } else { addend };
    let carry_in = if sum.extended { d.predicate()? } else { u64::from(negated).into() };
    d.write_with(sum.carries[0], |d| d.op(Carry, 64, [product, addend, carry_in]));
    let total = d.op(Addc, 64, [product, addend, carry_in]);
    if keeps_all {
        return d.write_pair(sum.dest, total);
    }
    d.write_with(sum.dest, |d| d.wide(Shr, total, 32));
    Ok(())
}

/// Maxwell's `IMUL`: one word of a product.
pub fn multiply(d: &mut Decoder) -> Decoded {
    let signs = [0, 1].map(|_| d.choice(&INTEGERS[4..6]).is_none_or(|(_, signed)| signed));
    let (shift, dest, factors) = (if d.flag("HI") { 32 } else { 0 }, d.dest()?, [d.source()?, d.source()?]);
    let [a, b] = [0, 1].map(|side| if signs[side] { d.op(Sext, 32, [factors[side]]) } else { factors[side] });
    let product = d.wide(Mul, a, b);
    d.write_with(dest, |d| d.wide(Shr, product, shift));
    Ok(())
}

/// Maxwell's product of two 16-bit halves, plus a word.
pub fn xmad(d: &mut Decoder) -> Decoded {
    let signs = [0, 1].map(|_| d.choice(&[("U16", false), ("S16", true)]).unwrap_or(false));
    let mut sum = Sum::start(d)?;
    let mut factor = |signed| {
        let (shift, whole) = (d.suffix(&[("H0", 0), ("H1", 16)]).unwrap_or(0), d.source()?);
        Ok((d.field_of(whole, shift, 16, signed), whole))
    };
    let ((a, whole_a), (b, whole_b)) = (factor(signs[0])?, factor(signs[1])?);
    let (product, c) = (d.word(Mul, a, b), d.source()?);
    sum.terms.push(if d.flag("PSL") { d.word(Shl, product, 16) } else { product });
    let addend = if let Some(shift) = d.choice(&[("CLO", 0), ("CHI", 16)]) {
        d.field_of(c, shift, 16, false)
    } else if d.flag("CBCC") {
        let raised = d.word(Shl, whole_b, 16);
        d.word(Add, raised, c)
    } else if signs == [true; 2] && d.flag("CSFU") {
        // A signed high product adds its two cross products as unsigned words, so each negative one is 2^16
        // too much. Nouveau describes this rule otherwise, but ptxas's sequence is right only with this one.
        [(a, whole_b), (b, whole_a)].into_iter().fold(c, |c, (upper, other)| {
            let (sign, lower) = (d.word(Sar, upper, 31), d.word(And, other, 0xffff));
            let correction = d.word(Shl, sign, 16);
            let correction = d.select(32, lower, correction, ZERO);
            d.word(Add, c, correction)
        })
    } else {
        c
    };
    if !sum.sets_flags && !sum.extended && d.flag("MRG") {
        let total = d.word(Add, sum.terms[0], addend);
        let (low, high) = (d.word(And, total, 0xffff), d.word(Shl, whole_b, 16));
        sum.terms = vec![d.word(Or, low, high)];
    } else {
        sum.terms.push(addend);
    }
    sum.finish(d, 1)
}

/// An operation on each field of `width` bits in two words.
fn on_fields(d: &Decoder, opcode: Opcode, width: u8, a: Operand, b: Operand) -> Operand {
    (0..32).step_by(width.into()).fold(ZERO, |all, shift: u64| {
        let field = d.op(opcode, width, [d.word(Shr, a, shift), d.word(Shr, b, shift)]);
        d.word(Or, all, d.word(Shl, field, shift))
    })
}

/// `IMNMX`, `VIMNMX`, `VIMNMX3` and `VIADDMNMX`: the minimum if the last operand holds, else the maximum.
pub fn min_or_max(d: &mut Decoder) -> Decoded {
    let fields = d.choice(&[("U16x2", (16, false)), ("S16x2", (16, true)), ("U8x4", (8, false))]);
    let (width, is_signed) = fields.or_else(|| d.choice(&INTEGERS[4..])).unwrap_or((32, true));
    if let Some(is_upper) = d.choice(if d.is_maxwell() { &[("XHI", true), ("XLO", false)] } else { &[] }) {
        return min_or_max_of_pair(d, if is_signed { Lt } else { Ltu }, is_upper);
    }
    let apply = |d: &Decoder, opcode, a, b| match width {
        8 | 16 => on_fields(d, opcode, width, a, b),
        _ => d.op(opcode, width, [a, b]),
    };
    // Blackwell has two results that say which operand won, before the register or after it.
    let has_leading_predicates = d.at_predicate();
    d.no_predicate_results()?;
    let dest = d.dest()?;
    d.no_predicate_results()?;
    let first = match d.statement.opcode {
        "VIADDMNMX" if width == 32 => negatable(d).and_then(|a| negatable(d).map(|b| d.word(Add, a, b)))?,
        "VIADDMNMX" => d.source().and_then(|a| d.source().map(|b| apply(d, Add, a, b)))?,
        _ => d.sized_source(width)?,
    };
    let (mut least, mut most) = (first, first);
    for _ in 0..1 + usize::from(d.statement.opcode.ends_with('3')) {
        let next = d.sized_source(width)?;
        least = apply(d, if is_signed { Min } else { Minu }, least, next);
        most = apply(d, if is_signed { Max } else { Maxu }, most, next);
    }
    let wants_least = d.predicate()?;
    // The predicate after that only goes into those results.
    if has_leading_predicates {
        d.predicate()?;
    }
    let mut result = d.select(width.max(32), wants_least, least, most);
    if is_signed && d.flag("RELU") {
        result = apply(d, Max, result, ZERO);
    }
    d.write_sized(dest, result, width)
}

/// `IDP.4A`: the products of four pairs of bytes, plus a word.
pub fn dot_product(d: &mut Decoder) -> Decoded {
    d.required(&[("4A", ())])?;
    let [(_, a_is_signed), (_, b_is_signed)] = [d.required(&INTEGERS[..2])?, d.required(&INTEGERS[..2])?];
    let (dest, a, b, sum) = (d.dest()?, d.source()?, d.source()?, d.source()?);
    d.write(dest, d.dot_product(8, [(a, a_is_signed), (b, b_is_signed)], sum))
}

/// Maxwell picks the upper word first, and leaves the order of the upper words for the lower one.
fn min_or_max_of_pair(d: &mut Decoder, below: Opcode, is_upper: bool) -> Decoded {
    const ORDER: [Slot; 2] = [Slot::Hidden("CC.tied"), Slot::Hidden("CC.less")];
    if is_upper != flags::are_set(d) {
        return Err(Unknown("with these flags".into()));
    }
    let (dest, a, b, wants_least) = (d.dest()?, d.source()?, d.source()?, d.predicate()?);
    let mut less = d.word(below, a, b);
    if is_upper {
        let tied = d.word(Eq, a, b);
        d.write_slot(ORDER[0], tied);
        d.write_slot(ORDER[1], less);
    } else {
        let [tied, less_above] = ORDER.map(|slot| d.slot(slot).into());
        less = d.select(32, tied, less, less_above);
    }
    let wants_a = d.word(Eq, less, wants_least);
    d.write_with(dest, |d| d.select(32, wants_a, a, b));
    Ok(())
}

fn negatable(d: &mut Decoder) -> Decoded<Operand> {
    let (negated, value) = (d.sign('-'), d.source()?);
    Ok(if negated { d.word(Sub, ZERO, value) } else { value })
}

fn magnitude(d: &mut Decoder, value: Operand) -> Operand {
    let negated = d.word(Sub, ZERO, value);
    d.word(Max, value, negated)
}

pub fn absolute(d: &mut Decoder) -> Decoded {
    let (dest, value) = (d.dest()?, d.source()?);
    d.write_with(dest, |d| magnitude(d, value));
    Ok(())
}

/// The width of each integer type, and whether it is signed.
pub const INTEGERS: [(&str, (u8, bool)); 8] = [
    ("U8", (8, false)),
    ("S8", (8, true)),
    ("U16", (16, false)),
    ("S16", (16, true)),
    ("U32", (32, false)),
    ("S32", (32, true)),
    ("U64", (64, false)),
    ("S64", (64, true)),
];

/// The next operand as an integer of up to 32 bits, which a suffix may pick from within its word.
pub fn narrow_source(d: &mut Decoder, (width, signed): (u8, bool)) -> Decoded<Operand> {
    let shift = d.suffix(&[("B1", 8), ("B2", 16), ("B3", 24), ("H1", 16)]).unwrap_or(0);
    let (negated, absolute, word) = (d.sign('-'), d.bars(), d.source()?);
    let value = d.field_of(word, shift, width, signed);
    let value = if absolute && signed { magnitude(d, value) } else { value };
    Ok(if negated { d.word(Sub, ZERO, value) } else { value })
}

/// Maxwell's `VMNMX`: the minimum of two integers, or with `.MX` the maximum, combined with a third.
pub fn video_min_or_max(d: &mut Decoder) -> Decoded {
    let [least, most] = if d.flag("UD") { [Minu, Maxu] } else { [Min, Max] };
    let types = [0, 1].map(|_| d.choice(&INTEGERS[..6]).unwrap_or((32, true)));
    let first = d.choice(&[("MX", Max)]).unwrap_or(Min);
    let (second, dest) = (d.required(&[("MIN", least), ("MAX", most), ("ACC", Add)])?, d.dest()?);
    let mut read = |(width, signed)| {
        narrow_source(d, (width, signed)).map(|word| if signed { d.op(Sext, 32, [word]) } else { word })
    };
    let (a, b, c) = (read(types[0])?, read(types[1])?, d.source()?);
    let picked = d.wide(first, a, b);
    d.write_with(dest, |d| d.word(second, picked, c));
    Ok(())
}

/// Maxwell's `I2I`, to a word.
pub fn convert(d: &mut Decoder) -> Decoded {
    d.required(&INTEGERS[4..6])?;
    let (from, sets_flags, dest) = (d.required(&INTEGERS[..6])?, flags::are_set(d), d.dest()?);
    let value = narrow_source(d, from)?;
    if sets_flags {
        flags::set(d, value, false);
    }
    d.write(dest, value)
}

/// `VABSDIFF4.U8.ACC`
pub fn byte_distances(d: &mut Decoder) -> Decoded {
    let ((), (), dest) = (d.required(&[("U8", ())])?, d.required(&[("ACC", ())])?, d.dest()?);
    let (a, b, sum) = (d.source()?, d.source()?, d.source()?);
    d.write(dest, d.add_byte_distances(a, b, sum))
}
