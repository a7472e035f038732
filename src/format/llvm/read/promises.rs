//! What code promises of one value, whether in an attribute, in metadata or in a bundle of `llvm.assume`.

use super::attributes::Attributes;
use super::lex::{Cursor, Kind, Token};
use super::module::Module;
use super::reader::Reader;
use super::settle::Act;
use super::types::{Class, Scalar, Scalars};
use super::values::Parts;
use super::{Read, Role};
use crate::kernel::{Opcode::*, Operand, Operand::Imm, low_bits};
use crate::lift::Build;

#[derive(Default)]
pub struct Promises {
    /// Each is a list of bounds, in pairs. A breach of these four gives poison.
    ranges: Vec<Vec<u64>>,
    banned_classes: u64,
    nonnull: bool,
    align: u64,
    /// A breach of the rest is undefined behaviour.
    noundef: bool,
    bytes: u64,
    bytes_unless_null: u64,
}

impl Promises {
    pub fn is_dereferenceable(&self) -> bool {
        self.bytes > 0 || self.bytes_unless_null > 0
    }
}

/// The bits of `llvm.is.fpclass` that a word of `nofpclass` stands for.
fn float_classes(word: &str) -> u64 {
    const SINGLE: [&str; 10] = ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"];
    let mut classes = word.parse().unwrap_or(0);
    for (bit, class) in SINGLE.into_iter().enumerate() {
        if word == "all" || word == class || word == &class[1..] {
            classes |= 1 << bit;
        }
    }
    classes
}

impl Module<'_> {
    /// The size of the type in the parentheses after `name`, as in `byval(i32)`.
    pub(super) fn pointee_bytes(&self, attributes: &Attributes, name: &str) -> Read<Option<u64>> {
        let Some(mut cursor) = attributes.get(name) else { return Ok(None) };
        cursor.expect("(")?;
        Ok(Some(self.read_type(&mut cursor)?.size(cursor.peek())?))
    }

    /// What the `attributes` of a value promise, and the `metadata` of the instruction that gives it.
    pub(super) fn promises(&self, attributes: &Attributes, metadata: &Attributes) -> Read<Promises> {
        let number = |word: &str, node: &str| -> Read<u64> {
            let listed = metadata.get(node).map(|cursor| self.numbers(cursor)).transpose()?;
            Ok(listed.into_iter().flatten().chain(attributes.number(word)).max().unwrap_or(0))
        };
        let mut promises = Promises {
            nonnull: attributes.has("nonnull") || metadata.has("!nonnull"),
            align: number("align", "!align")?,
            noundef: attributes.has("noundef") || metadata.has("!noundef"),
            bytes: number("dereferenceable", "!dereferenceable")?,
            bytes_unless_null: number("dereferenceable_or_null", "!dereferenceable_or_null")?,
            ..Promises::default()
        };
        for name in ["byval", "byref", "sret"] {
            promises.bytes = promises.bytes.max(self.pointee_bytes(attributes, name)?.unwrap_or(0));
        }
        for mut cursor in attributes.all("range") {
            cursor.expect("(")?;
            cursor.take();
            let low = cursor.number()?;
            cursor.expect(",")?;
            promises.ranges.push(vec![low, cursor.number()?]);
        }
        for cursor in metadata.all("!range") {
            promises.ranges.push(self.numbers(cursor)?);
        }
        for word in attributes.arguments("nofpclass").flatten() {
            promises.banned_classes |= float_classes(word.text);
        }
        for cursor in metadata.all("!nofpclass") {
            promises.banned_classes |= self.numbers(cursor)?.first().copied().unwrap_or(0);
        }
        Ok(promises)
    }
}

impl<'m> Reader<'m> {
    /// The parts of a value under `promises`.
    pub fn promised(&mut self, parts: &[Operand], scalars: &Scalars, promises: &Promises) -> Parts {
        parts.iter().zip(scalars).map(|(&part, &of)| self.promised_scalar(part, of, promises)).collect()
    }

    fn promised_scalar(&mut self, mut value: Operand, of: Scalar, promises: &Promises) -> Operand {
        let (code, width) = (self.code, of.width);
        match of.class {
            Class::Integer if of == Scalar::HALF_OF_WIDE && !promises.ranges.is_empty() => {
                code.unmodelled("a range of `i128`")
            }
            Class::Integer => {
                for bounds in &promises.ranges {
                    let mut outside = Imm(1);
                    for pair in bounds.chunks_exact(2) {
                        let length = pair[1].wrapping_sub(pair[0]) & low_bits(width);
                        let distance = code.op(Sub, width, [value, Imm(pair[0])]);
                        outside = code.both(outside, code.op(Leu, width, [Imm(length), distance]));
                    }
                    value = code.poison_if(value, width, outside);
                }
            }
            Class::Float => {
                value = code.poison_if(value, width, code.has_class(value, of.format(), promises.banned_classes))
            }
            Class::Pointer => {
                let mut known = self.known(value);
                let mut broken = code.not(self.is_aligned(value, promises.align));
                if promises.nonnull && !known.is_inside_object() {
                    broken = code.either(broken, code.op(Eq, width, [value, Imm(0)]));
                }
                value = code.poison_if(value, width, broken);
                if broken != Imm(0) {
                    self.note(value, of, Act::IsAligned(promises.align));
                    known.align = known.align.max(promises.align);
                    self.learn(value, known);
                }
            }
        }
        let is_dereferenceable = of.is_pointer() && promises.is_dereferenceable();
        if promises.noundef || is_dereferenceable {
            self.require_defined(value, width);
        }
        if is_dereferenceable {
            self.require_bytes(value, of, Imm(promises.bytes), false);
            self.require_bytes(value, of, Imm(promises.bytes_unless_null), true);
        }
        value
    }

    fn require_defined(&self, value: Operand, width: u8) {
        if !matches!(value, Operand::Arg(_) | Operand::Address(_)) {
            let is_defined = self.code.op(Eq, width, [value, value]);
            self.code.promise(is_defined, "a value that is promised to be defined is poison or undefined");
        }
    }

    fn require_bytes(&mut self, pointer: Operand, of: Scalar, bytes: Operand, may_be_null: bool) {
        let code = self.code;
        if bytes == Imm(0) || self.role.is_translated() {
            return;
        }
        let mut exists = self.has_bytes(pointer, of, bytes);
        if may_be_null && exists != Imm(1) {
            exists = code.either(exists, code.op(Eq, of.width, [pointer, Imm(0)]));
        }
        code.promise(
            exists,
            match bytes {
                Imm(bytes) => format!("a pointer that is promised to be dereferenceable for {bytes} bytes is not"),
                _ => "a pointer that is promised to be dereferenceable is not".into(),
            },
        );
        if !may_be_null {
            self.note(pointer, of, Act::Exists { bytes });
        }
    }

    /// Reads the bundles of an `llvm.assume`. `cursor` is just after their `[`.
    pub fn assume_bundles(&mut self, mut cursor: Cursor<'m>) -> Read<()> {
        while cursor.next_item("]")? {
            let tag = cursor.of_kind(Kind::Text, "the name of a bundle")?;
            if matches!(tag.text, "ignore" | "cold") || self.role.is_translated() {
                cursor.skip()?;
                continue;
            }
            cursor.expect("(")?;
            let mut operands = Vec::new();
            while cursor.next_item(")")? {
                let operand = self.typed(&mut cursor)?;
                operands.extend(operand.parts.into_iter().zip(operand.scalars));
            }
            self.assume_bundle(tag, &operands);
        }
        Ok(())
    }

    fn assume_bundle(&mut self, tag: &Token, operands: &[(Operand, Scalar)]) {
        let code = self.code;
        let number = |(value, of): (Operand, Scalar)| code.resize(value, of.width, 64);
        match (tag.text, operands) {
            ("noundef", _) => {
                for &(value, of) in operands {
                    self.require_defined(value, of.width);
                }
            }
            ("nonnull", &[(pointer, of)]) => {
                code.promise(
                    code.op(Ne, of.width, [pointer, Imm(0)]),
                    "a pointer that is assumed not to be null is null",
                );
            }
            ("align", &[(pointer, of), align, ref rest @ ..]) if rest.len() <= 1 => {
                let (align, offset) = (number(align), rest.first().map_or(Imm(0), |&offset| number(offset)));
                if let Imm(align) = align {
                    self.note(pointer, of, Act::IsAligned(align));
                }
                let address = code.op(Sub, of.width, [pointer, offset]);
                // Only null is aligned to a number that is no power of two.
                let is_power = code.wide(Eq, code.op(Popcount, 64, [align]), 1);
                let low = code.op(
                    And,
                    of.width,
                    [address, code.select(64, is_power, code.wide(Sub, align, 1), Imm(u64::MAX))],
                );
                code.promise(
                    code.op(Eq, of.width, [low, Imm(0)]),
                    "a pointer does not have the alignment that is assumed",
                );
            }
            ("dereferenceable" | "dereferenceable_or_null", &[(pointer, of), bytes]) if of.is_pointer() => {
                self.declared.memory_lasts = true;
                self.require_bytes(pointer, of, number(bytes), tag.text.ends_with("null"));
            }
            ("separate_storage", &[(a, of_a), (b, of_b)]) if of_a.is_pointer() && of_b.is_pointer() => {
                let (a, b) = (code.buffer_number(a, of_a.width), code.buffer_number(b, of_b.width));
                let is_apart = code.either(code.word(Ne, a, b), code.word(Eq, a, 0));
                code.promise(is_apart, "two pointers that are assumed to be in separate storage are in one object");
            }
            _ => {
                self.claim(format!("assumes \"{}\"", tag.text));
                if !matches!(self.role, Role::After(_)) {
                    self.excuse(format!("the bundle \"{}\" may rule that input out (line {})", tag.text, tag.line));
                }
            }
        }
    }
}
