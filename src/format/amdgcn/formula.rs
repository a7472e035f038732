//! Turns a table's formula into data operations.
//!
//! A formula is a list of `name = expression`, with `;` between them. An expression is a number, a name, or a data
//! operation of the kernel language, such as `add(a, b)` or `shl.64(a, 32)`; with no width, it has the row's.
//! A name is an operand of the row, `exec`, `scc`, `lane`, or one that the formula has assigned. Later uses of a name see
//! its new value, but no register changes before the whole instruction has been computed.

use smallvec::SmallVec;

use super::builder::Builder;
use super::syntax::{Decoded, integer};
use crate::kernel::{Opcode, Operand};

/// Gives the value that a name has before the instruction.
pub type Inputs<'a> = dyn FnMut(&mut Builder, &str) -> Decoded<Operand> + 'a;

pub struct Formula<'a> {
    pub builder: &'a mut Builder,
    pub inputs: &'a mut Inputs<'a>,
    pub width: u8,
    /// The truth table that `bitop3` applies.
    pub truth_table: u8,
}

type Bindings<'text> = SmallVec<[(&'text str, Operand); 8]>;

impl Formula<'_> {
    /// The names that `text` assigns, with their values, in order.
    pub fn evaluate<'text>(&mut self, text: &'text str) -> Decoded<Bindings<'text>> {
        let (mut known, mut assigned) = (Bindings::new(), Bindings::new());
        for (name, mut expression) in text.split(';').filter_map(|statement| statement.split_once('=')) {
            let value = self.expression(&mut expression, &mut known)?;
            known.push((name.trim(), value));
            assigned.push((name.trim(), value));
        }
        Ok(assigned)
    }

    /// Reads one expression off the front of `rest`.
    fn expression<'text>(&mut self, rest: &mut &'text str, known: &mut Bindings<'text>) -> Decoded<Operand> {
        let (word, after) = rest.split_at(rest.find(['(', ',', ')']).unwrap_or(rest.len()));
        let word = word.trim();
        *rest = after;
        if !rest.starts_with('(') {
            let earlier = known.iter().rev().find(|(name, _)| *name == word).map(|&(_, value)| value);
            if let Some(value) = earlier.or(integer(word).map(Operand::Imm)) {
                return Ok(value);
            }
            let value = (self.inputs)(self.builder, word)?;
            known.push((word, value));
            return Ok(value);
        }
        let mut args = SmallVec::<[Operand; 3]>::new();
        while let Some(next) = rest.strip_prefix(['(', ',']) {
            *rest = next;
            args.push(self.expression(rest, known)?);
        }
        *rest = rest.strip_prefix(')').expect("a formula closes its brackets");
        Ok(self.apply(word, &args))
    }

    fn apply(&mut self, function: &str, args: &[Operand]) -> Operand {
        match (function, args) {
            ("flush", &[float]) => flush(self.builder, float),
            ("permute", &[bytes, selectors]) => permute(self.builder, bytes, selectors),
            ("bitop3", _) => boolean_function(self.builder, self.truth_table, args),
            _ => {
                let (name, width) = function.split_once('.').unwrap_or((function, ""));
                let opcode = name.parse().ok().filter(|opcode: &Opcode| opcode.arity() == args.len());
                let opcode = opcode.unwrap_or_else(|| panic!("a formula misuses `{function}`"));
                self.builder.compute(opcode, width.parse().unwrap_or(self.width), args)
            }
        }
    }
}

/// A 32-bit float, or a zero of its sign if it is subnormal.
fn flush(builder: &mut Builder, float: Operand) -> Operand {
    let exponent = builder.with(Opcode::And, 32, float, 0x7f80_0000);
    let sign = builder.with(Opcode::And, 32, float, 0x8000_0000);
    builder.compute(Opcode::Select, 32, &[exponent, float, sign])
}

/// Each selector picks one of eight bytes (0 to 7), the sign of an odd byte (8 to 11), zeros (12) or ones.
fn permute(builder: &mut Builder, bytes: Operand, selectors: Operand) -> Operand {
    let mut result = Operand::Imm(0);
    for position in [0, 8, 16, 24] {
        let selector = builder.with(Opcode::Shr, 32, selectors, position);
        let offset = builder.with(Opcode::Shl, 8, selector, 3);
        let byte = builder.compute(Opcode::Shr, 64, &[bytes, offset]);
        let half = builder.with(Opcode::Shl, 8, selector, 4);
        let half = builder.compute(Opcode::Shr, 64, &[bytes, half]);
        let sign = builder.with(Opcode::Sar, 16, half, 15);
        let mut picked = Operand::Imm(0xff);
        for (below, value) in [(13, Operand::Imm(0)), (12, sign), (8, byte)] {
            let holds = builder.with(Opcode::Ltu, 8, selector, below);
            picked = builder.compute(Opcode::Select, 8, &[holds, value, picked]);
        }
        let placed = builder.with(Opcode::Shl, 32, picked, position);
        result = builder.compute(Opcode::Or, 32, &[result, placed]);
    }
    result
}

/// Applies a truth table to each bit. The first of `inputs` is the highest bit of the table's index.
fn boolean_function(builder: &mut Builder, table: u8, inputs: &[Operand]) -> Operand {
    let Some((&first, rest)) = inputs.split_first() else { return Operand::Imm(u64::from(table & 1) * 0xffff_ffff) };
    let half = 1 << rest.len();
    let (if_clear, if_set) = (table & ((1 << half) - 1), table >> half);
    if if_clear == if_set {
        return boolean_function(builder, if_set, rest);
    }
    let (if_clear, if_set) = (boolean_function(builder, if_clear, rest), boolean_function(builder, if_set, rest));
    // The third term keeps a bit defined where `first` is not, but does not matter.
    let terms = [(Opcode::And, if_set, first), (Opcode::Andn, if_clear, first), (Opcode::And, if_clear, if_set)];
    let [a, b, c] = terms.map(|(opcode, left, right)| builder.compute(opcode, 32, &[left, right]));
    let either = builder.compute(Opcode::Or, 32, &[a, b]);
    builder.compute(Opcode::Or, 32, &[either, c])
}
