//! Turns the instruction at hand into data operations.
//!
//! A rule takes each modifier and operand that it understands, and whatever is left over makes the
//! instruction unknown. Results are held in temporaries until [`Decoder::finish`], so an instruction reads
//! all of its sources before it writes.

use super::launch::Launch;
use super::statement::{Field, File, Kind, Register, Statement, number};
use crate::kernel::{Collective, Dest, Name, Op, OpKind, Opcode, Operand, Premise, low_bits};
use crate::lift::{Build, Effect, Storage, Stream, Unit};
use crate::machine::{Guard, Test};

pub const ZERO: Operand = Operand::Imm(0);
pub const ONE: Operand = Operand::Imm(1);
pub const ONES: Operand = Operand::Imm(0xffff_ffff);

/// The part of an instruction that is not modelled, to follow its mnemonic. Empty if that says it all.
pub struct Unknown(pub String);

pub type Decoded<T = ()> = Result<T, Unknown>;

impl Field<'_> {
    pub fn unknown(&self) -> Unknown {
        Unknown(format!("with the operand `{}`", self.text))
    }
}

/// Somewhere to keep a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot {
    Named(Register),
    /// State that no operand names, such as Maxwell's carry flag.
    Hidden(&'static str),
}

pub struct Decoder<'a> {
    pub launch: Launch<'a>,
    pub statement: Statement<'a>,
    /// Whether the instruction runs once for the warp.
    pub uniform: bool,
    pub stream: Stream,
    /// Whether the kernel has the instructions with which an approximate result is corrected.
    pub corrects_approximations: bool,
    writes: Vec<(Dest, Operand)>,
}

impl Build for Decoder<'_> {
    fn result_of(&self, make: impl FnOnce(Dest) -> Op) -> Operand {
        self.stream.on(self.unit()).result_of(make)
    }

    /// `RZ` and `PT` fill most operands. Only an operation that cuts nothing can be left out, and a predicate has one
    /// bit to begin with.
    fn simplified(&self, opcode: Opcode, width: u8, args: &[Operand]) -> Option<Operand> {
        use Opcode::*;
        match (opcode, width, args) {
            (Add | Or | Xor, 1 | 64, &[ZERO, other] | &[other, ZERO])
            | (Shl | Shr, 64, &[other, ZERO])
            | (And, 1, &[ONE, other] | &[other, ONE]) => Some(other),
            _ => None,
        }
    }
}

impl Effect for Decoder<'_> {
    fn effect(&self, op: Op) {
        self.stream.push(op);
    }

    fn stay_within(&self, condition: Operand, why: &str) {
        self.stream.require(condition, Premise::Limit(why.into()));
    }
}

impl<'a> Decoder<'a> {
    pub fn new(launch: Launch<'a>) -> Decoder<'a> {
        Decoder {
            launch,
            statement: Statement::default(),
            uniform: false,
            stream: Stream::default(),
            corrects_approximations: false,
            writes: Vec::new(),
        }
    }

    pub fn unit(&self) -> Unit {
        if self.uniform { Unit::Scalar } else { Unit::Vector }
    }

    pub fn is_maxwell(&self) -> bool {
        self.launch.entry.is_before_volta()
    }

    /// Starts on an instruction, and gives its guard.
    pub fn start(&mut self, statement: Statement<'a>) -> Decoded<Guard> {
        (self.statement, self.uniform) = (statement, false);
        self.writes.clear();
        let mut guard = Guard::ALWAYS;
        if let Some(field) = self.statement.guard {
            guard.0.push(self.test(field)?);
        }
        Ok(guard)
    }

    /// Makes the instruction's writes, the one to its own guard last.
    pub fn finish(&mut self, guard: &Guard) -> Decoded {
        if let Some(modifier) = self.statement.modifiers.first() {
            return Err(Unknown(format!("for its modifier `.{modifier}`")));
        }
        if let Some(field) = self.statement.fields.last() {
            return Err(field.unknown());
        }
        let mut writes = std::mem::take(&mut self.writes);
        if let [(dest, value)] = writes[..]
            && self.stream.redirect(value, dest)
        {
            return Ok(());
        }
        writes.sort_by_key(|&(dest, _)| guard.0.iter().any(|test| test.condition == dest.into()));
        for (dest, value) in writes {
            self.stream.push(Op::mov(dest, value));
        }
        Ok(())
    }

    pub fn slot(&self, slot: Slot) -> Dest {
        let (lane, warp) = (Storage::Values(Unit::Vector), Storage::Values(Unit::Scalar));
        let (storage, name) = match slot {
            Slot::Named(Register { file, number }) => match (file, number.map_or(0, usize::from)) {
                (File::Lane | File::Barrier, number) => (lane, Name::numbered("R", number)),
                (File::Predicate, number) => (Storage::Predicate, Name::numbered("P", number)),
                (File::Uniform, number) => (warp, Name::numbered("s", number)),
                (File::UniformPredicate, number) => (warp, Name::numbered("s", 100 + number)),
            },
            Slot::Hidden(name) => (lane, name.into()),
        };
        self.stream.register(storage, name)
    }

    /// The active lanes in which `condition` holds.
    pub fn ballot(&self, condition: Operand) -> Operand {
        self.stream.on(Unit::Scalar).across(Collective::Ballot, [condition])
    }

    /// Takes a modifier, if it is there.
    pub fn flag(&mut self, name: &str) -> bool {
        let modifiers = &mut self.statement.modifiers;
        modifiers.iter().position(|&modifier| modifier == name).map(|at| modifiers.remove(at)).is_some()
    }

    /// Takes modifiers that change nothing in this model.
    pub fn ignore(&mut self, names: &[&str]) {
        self.statement.modifiers.retain(|modifier| !names.contains(modifier));
    }

    /// Takes the first modifier that is one of `choices`.
    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let meaning = |modifier: &str| choices.iter().find(|(name, _)| *name == modifier).map(|&(_, meaning)| meaning);
        let at = self.statement.modifiers.iter().position(|modifier| meaning(modifier).is_some())?;
        meaning(self.statement.modifiers.remove(at))
    }

    pub fn required<T: Copy>(&mut self, choices: &[(&str, T)]) -> Decoded<T> {
        self.choice(choices).ok_or(Unknown(String::new()))
    }

    pub fn field(&mut self) -> Decoded<Field<'a>> {
        self.statement.fields.pop().ok_or_else(|| Unknown("with so few operands".into()))
    }

    pub fn remaining(&self) -> usize {
        self.statement.fields.len()
    }

    pub fn peek(&self) -> Option<Kind<'a>> {
        self.statement.fields.last().map(|field| field.kind)
    }

    pub fn at_predicate(&self) -> bool {
        matches!(self.peek(), Some(Kind::Register(register)) if register.is_predicate())
    }

    /// Takes the next operand's suffix, if it is one of `choices`.
    pub fn suffix<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let field = self.statement.fields.last_mut()?;
        let &(_, meaning) = choices.iter().find(|(name, _)| *name == field.suffix)?;
        field.suffix = "";
        Some(meaning)
    }

    /// Takes the next operand's sign, if it is `sign`.
    pub fn sign(&mut self, sign: char) -> bool {
        self.statement.fields.last_mut().and_then(|field| field.sign.take_if(|found| *found == sign)).is_some()
    }

    /// Takes the `|` bars around the next operand, if it has them.
    pub fn bars(&mut self) -> bool {
        self.statement.fields.last_mut().is_some_and(|field| std::mem::take(&mut field.absolute))
    }

    /// The next operand, which has to be a bare register of one of `files`.
    pub fn register(&mut self, files: &[File]) -> Decoded<Register> {
        match self.field()? {
            field @ Field { kind: Kind::Register(register), .. }
                if field.is_plain() && files.contains(&register.file) =>
            {
                Ok(register)
            }
            field => Err(field.unknown()),
        }
    }

    pub fn dest(&mut self) -> Decoded<Register> {
        self.register(&[if self.uniform { File::Uniform } else { File::Lane }])
    }

    pub fn predicate_dest(&mut self) -> Decoded<Register> {
        self.register(&[if self.uniform { File::UniformPredicate } else { File::Predicate }])
    }

    /// A predicate destination that may be left out, and is then `PT`.
    pub fn optional_predicate_dest(&mut self) -> Decoded<Register> {
        if self.at_predicate() { self.predicate_dest() } else { Ok(Register { file: File::Predicate, number: None }) }
    }

    /// Takes the predicate destinations that are next, which have to be `PT`.
    pub fn no_predicate_results(&mut self) -> Decoded {
        while self.at_predicate() {
            if self.predicate_dest()?.number.is_some() {
                return Err(Unknown("with a predicate result".into()));
            }
        }
        Ok(())
    }

    pub fn read(&self, register: Register) -> Operand {
        match register.number {
            Some(_) => self.slot(Slot::Named(register)).into(),
            None => u64::from(register.is_predicate()).into(),
        }
    }

    /// Word `word` of a register, a constant or a literal, without its sign and suffix.
    pub fn value(&mut self, field: Field, word: u16) -> Decoded<Operand> {
        let value = match field.kind {
            Kind::Register(register @ Register { file: File::Uniform, .. }) => Some(self.read(register.plus(word))),
            Kind::Register(register @ Register { file: File::Lane, .. }) if !self.uniform => {
                Some(self.read(register.plus(word)))
            }
            Kind::Constant(bank, offset) => {
                number(offset).and_then(|offset| self.constant(bank, offset.checked_add(4 * u64::from(word))?, 4))
            }
            Kind::Word(text) if word == 0 && text.starts_with("32@") => self.relocated(text),
            Kind::Word(text) if word < 2 => number(text).map(|bits| (bits >> (32 * word) & low_bits(32)).into()),
            _ => None,
        };
        value.ok_or_else(|| field.unknown())
    }

    /// `32@lo(symbol)` or `32@hi(symbol)`
    fn relocated(&mut self, text: &str) -> Option<Operand> {
        let (half, symbol) = text.strip_suffix(')')?.split_once('(')?;
        let shift = 32 * ["32@lo", "32@hi"].iter().position(|known| *known == half)? as u64;
        let address = self.address_of(symbol)?;
        Some(self.op(Opcode::Mov, 32, [self.wide(Opcode::Shr, address, shift)]))
    }

    pub fn plain_field(&mut self) -> Decoded<Field<'a>> {
        self.field().and_then(|field| if field.is_plain() { Ok(field) } else { Err(field.unknown()) })
    }

    /// The next operand as a word.
    pub fn source(&mut self) -> Decoded<Operand> {
        self.plain_field().and_then(|field| self.value(field, 0))
    }

    /// The next operand as a word, which may have a `~`.
    pub fn invertible(&mut self) -> Decoded<Operand> {
        let (inverted, value) = (self.sign('~'), self.source()?);
        Ok(if inverted { self.op(Opcode::Not, 32, [value]) } else { value })
    }

    /// The next operand as 64 bits.
    pub fn pair(&mut self) -> Decoded<Operand> {
        let field = self.plain_field()?;
        let (low, high) = (self.value(field, 0)?, self.value(field, 1)?);
        Ok(self.join(low, high))
    }

    /// 64 if the instruction has `.64`, as since Blackwell, and else 32.
    pub fn width(&mut self) -> u8 {
        if self.flag("64") { 64 } else { 32 }
    }

    /// The next operand as a word or as a pair.
    pub fn sized_source(&mut self, width: u8) -> Decoded<Operand> {
        if width == 64 { self.pair() } else { self.source() }
    }

    pub fn literal(&mut self, limit: u64) -> Decoded<u64> {
        let field = self.field()?;
        number(field.text).filter(|&value| value <= limit).ok_or_else(|| field.unknown())
    }

    pub fn test(&mut self, field: Field) -> Decoded<Test> {
        match field {
            Field { kind: Kind::Register(register), sign: None | Some('!'), absolute: false, suffix: "", .. }
                if register.file == File::UniformPredicate || (register.is_predicate() && !self.uniform) =>
            {
                Ok(Test { condition: self.read(register), negated: field.sign.is_some() })
            }
            _ => Err(field.unknown()),
        }
    }

    /// The next operand, a predicate, as 0 or 1.
    pub fn predicate(&mut self) -> Decoded<Operand> {
        let test = self.field().and_then(|field| self.test(field))?;
        Ok(if test.negated { self.not(test.condition) } else { test.condition })
    }

    /// Sets a slot to the low word of `value`, once all sources are read.
    pub fn write_slot(&mut self, slot: Slot, value: Operand) {
        let dest = self.slot(slot);
        let is_ready = self.stream.last_op().is_some_and(|op| {
            let is_narrow = match op.kind {
                OpKind::Compute { opcode, width, .. } => opcode.result_width(width) <= 32,
                _ => op.location().is_none_or(|at| at.width <= 32),
            };
            is_narrow && op.dest().map(Operand::from) == Some(value)
        });
        let value = if is_ready { value } else { self.result_of(|copy| Op::mov(copy, value)) };
        self.writes.push((dest, value));
    }

    pub fn write(&mut self, register: Register, value: Operand) -> Decoded {
        if register.number.is_some() {
            self.write_slot(Slot::Named(register), value);
        }
        Ok(())
    }

    /// Writes what `value` computes, which is left out if the register is `RZ` or `PT`.
    pub fn write_with(&mut self, register: Register, value: impl FnOnce(&mut Self) -> Operand) {
        if register.number.is_some() {
            let value = value(self);
            self.write_slot(Slot::Named(register), value);
        }
    }

    pub fn write_sized(&mut self, register: Register, value: Operand, width: u8) -> Decoded {
        if width == 64 { self.write_pair(register, value) } else { self.write(register, value) }
    }

    pub fn write_pair(&mut self, register: Register, value: Operand) -> Decoded {
        self.write_with(register.plus(1), |d| d.wide(Opcode::Shr, value, 32));
        self.write(register, value)
    }
}
