//! Turns a table's formula into data operations.
//!
//! A formula is a list of `name = expression`, with `;` between them. An expression is a number, a name, or a data
//! operation of the kernel language, such as `add(a, b)` or `shl.64(a, 32)`; with no width, it has the row's.
//! [`super::floats`] has more functions.
//! A name is an operand of the row, `exec`, `vcc`, `scc`, `lane`, or one that the formula has assigned. Later uses of a name see
//! its new value, but no register changes before the whole instruction has been computed.

use smallvec::SmallVec;

use super::builder::Builder;
use super::syntax::{Decoded, integer};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::lift::{Bits, Build};

/// Gives the value that a name has before the instruction.
pub type Inputs<'a> = dyn Fn(&str) -> Decoded<Operand> + 'a;

pub struct Formula<'a> {
    pub builder: &'a Builder,
    pub inputs: &'a Inputs<'a>,
    pub width: u8,
    /// The truth table that `bitop3` applies.
    pub truth_table: u8,
}

type Bindings<'text> = SmallVec<[(&'text str, Operand); 8]>;

impl Formula<'_> {
    /// The names that `text` assigns, with their values, in order.
    pub fn evaluate<'text>(&self, text: &'text str) -> Decoded<Bindings<'text>> {
        let (mut known, mut assigned) = (Bindings::new(), Bindings::new());
        for (name, mut expression) in text.split(';').filter_map(|statement| statement.split_once('=')) {
            let value = self.expression(&mut expression, &mut known)?;
            known.push((name.trim(), value));
            assigned.push((name.trim(), value));
        }
        Ok(assigned)
    }

    /// Reads one expression off the front of `rest`.
    fn expression<'text>(&self, rest: &mut &'text str, known: &mut Bindings<'text>) -> Decoded<Operand> {
        let (word, after) = rest.split_at(rest.find(['(', ',', ')']).unwrap_or(rest.len()));
        let word = word.trim();
        *rest = after;
        if !rest.starts_with('(') {
            let earlier = known.iter().rev().find(|(name, _)| *name == word).map(|&(_, value)| value);
            if let Some(value) = earlier.or(integer(word).map(Imm)) {
                return Ok(value);
            }
            let value = (self.inputs)(word)?;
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

    fn apply(&self, function: &str, args: &[Operand]) -> Operand {
        let (name, width) = function.split_once('.').unwrap_or((function, ""));
        let (builder, width) = (self.builder, width.parse().unwrap_or(self.width));
        match (name, args) {
            ("permute", &[bytes, selectors]) => permute(builder, bytes, selectors),
            ("bitop3", _) => builder.look_up(self.truth_table.into(), args, 32),
            _ => match name.parse().ok().filter(|opcode: &Opcode| opcode.arity() == args.len()) {
                Some(opcode) if opcode.is_float() => builder.float_op(opcode, width, args),
                Some(opcode) => builder.op(opcode, width, args),
                None => builder
                    .float_function(name, width, args)
                    .unwrap_or_else(|| panic!("a formula misuses `{function}`")),
            },
        }
    }
}

/// Each selector picks one of eight bytes (0 to 7), the sign of an odd byte (8 to 11), zeros (12) or ones.
fn permute(builder: &Builder, bytes: Operand, selectors: Operand) -> Operand {
    let mut result = Imm(0);
    for position in [0, 8, 16, 24] {
        let selector = builder.word(Shr, selectors, position);
        let byte = builder.wide(Shr, bytes, builder.op(Shl, 8, [selector, Imm(3)]));
        let half = builder.wide(Shr, bytes, builder.op(Shl, 8, [selector, Imm(4)]));
        let sign = builder.op(Sar, 16, [half, Imm(15)]);
        let mut picked = Imm(0xff);
        for (below, value) in [(13, Imm(0)), (12, sign), (8, byte)] {
            picked = builder.op(Select, 8, [builder.op(Ltu, 8, [selector, Imm(below)]), value, picked]);
        }
        result = builder.word(Or, result, builder.word(Shl, picked, position));
    }
    result
}
