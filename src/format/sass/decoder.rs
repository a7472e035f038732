//! Turns the instruction at hand into data operations.
//!
//! A rule takes each modifier and operand that it understands, and whatever is left over makes the
//! kernel unknown. Results are held in temporaries until [`Decoder::finish`], so an instruction reads
//! all of its sources before it writes.

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use super::launch::Launch;
use super::statement::{Field, File, Kind, Register, Statement, number};
use crate::kernel::{Collective, Dest, Name, Op, OpKind, Opcode, Operand, Reg, WarpReg, low_bits};
use crate::machine::{Guard, Test};
use crate::warp::Value;
use crate::warp::scalar::evaluate;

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
    Temporary {
        uniform: bool,
        number: usize,
    },
}

pub struct Decoder<'a> {
    pub launch: Launch<'a>,
    pub statement: Statement<'a>,
    /// Whether the instruction runs once for the warp.
    pub uniform: bool,
    pub ops: Vec<Op>,
    pub registers: IndexVec<Reg, Name>,
    pub warp_registers: IndexVec<WarpReg, Name>,
    /// The registers that hold a divisor, rounded up for an integer division.
    pub divisors: FxHashSet<Slot>,
    slots: FxHashMap<Slot, Dest>,
    temporaries: usize,
    writes: Vec<(Dest, Operand)>,
}

impl<'a> Decoder<'a> {
    pub fn new(launch: Launch<'a>) -> Decoder<'a> {
        Decoder {
            launch,
            statement: Statement::default(),
            uniform: false,
            ops: Vec::new(),
            registers: IndexVec::new(),
            warp_registers: IndexVec::new(),
            divisors: FxHashSet::default(),
            slots: FxHashMap::default(),
            temporaries: 0,
            writes: Vec::new(),
        }
    }

    pub fn is_maxwell(&self) -> bool {
        self.launch.entry.is_before_volta()
    }

    /// Starts on an instruction, and gives its guard.
    pub fn start(&mut self, statement: Statement<'a>) -> Decoded<Guard> {
        (self.statement, self.uniform, self.temporaries) = (statement, false, 0);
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
            && let Some(last) = self.ops.last_mut().and_then(Op::dest_mut)
            && Operand::from(*last) == value
            && matches!(last, Dest::Warp(_)) == matches!(dest, Dest::Warp(_))
        {
            *last = dest;
            return Ok(());
        }
        writes.sort_by_key(|&(dest, _)| guard.0.iter().any(|test| test.condition == dest.into()));
        self.ops.extend(writes.into_iter().map(|(dest, value)| Op::mov(dest, value)));
        Ok(())
    }

    pub fn slot(&mut self, slot: Slot) -> Dest {
        *self.slots.entry(slot).or_insert_with(|| {
            let mut lane = |name: Name| Dest::Reg(self.registers.push(name));
            let mut warp = |prefix, number| self.warp_registers.push(Name::numbered(prefix, number));
            match slot {
                Slot::Named(Register { file, number }) => match (file, number.map_or(0, usize::from)) {
                    (File::Lane | File::Barrier, number) => lane(Name::numbered("R", number)),
                    (File::Predicate, number) => Dest::Pred(warp("P", number)),
                    (File::Uniform, number) => Dest::Warp(warp("s", number)),
                    (File::UniformPredicate, number) => Dest::Warp(warp("s", 100 + number)),
                },
                Slot::Hidden(name) => lane(name.into()),
                Slot::Temporary { uniform: true, number } => Dest::Warp(warp("s", 200 + number)),
                Slot::Temporary { uniform: false, number } => lane(Name::numbered("t", number)),
            }
        })
    }

    pub fn temporary(&mut self, uniform: bool) -> Dest {
        self.temporaries += 1;
        self.slot(Slot::Temporary { uniform, number: self.temporaries })
    }

    /// The result of an operation. Literals are folded, since `RZ` and `PT` fill most operands.
    pub fn op(&mut self, opcode: Opcode, width: u8, args: &[Operand]) -> Operand {
        use Opcode::*;
        let literal = |position| match args.get(position).unwrap_or(&ZERO) {
            Operand::Imm(bits) => Some(Value::of(*bits)),
            _ => None,
        };
        if let [Some(a), Some(b), Some(c)] = [0, 1, 2].map(literal)
            && let Some(bits) = evaluate(opcode, width, [a, b, c]).ok().and_then(Value::defined)
        {
            return bits.into();
        }
        // Only an operation that cuts nothing can be left out. A predicate has one bit to begin with.
        match (opcode, width, args) {
            (Select, _, &[Operand::Imm(holds), a, b]) => return self.op(Mov, width, &[if holds != 0 { a } else { b }]),
            (Add | Or | Xor, 1 | 64, &[ZERO, other] | &[other, ZERO])
            | (Shl | Shr, 64, &[other, ZERO])
            | (And, 1, &[ONE, other] | &[other, ONE]) => {
                return other;
            }
            _ => {}
        }
        let dest = self.temporary(self.uniform);
        self.ops.push(Op::compute(dest, opcode, width, args));
        dest.into()
    }

    /// An operation on two 32-bit words.
    pub fn word(&mut self, opcode: Opcode, a: Operand, b: impl Into<Operand>) -> Operand {
        self.op(opcode, 32, &[a, b.into()])
    }

    pub fn wide(&mut self, opcode: Opcode, a: Operand, b: impl Into<Operand>) -> Operand {
        self.op(opcode, 64, &[a, b.into()])
    }

    pub fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        self.op(Opcode::Select, 32, &[condition, a, b])
    }

    pub fn not(&mut self, predicate: Operand) -> Operand {
        self.op(Opcode::Not, 1, &[predicate])
    }

    pub fn join(&mut self, low: Operand, high: Operand) -> Operand {
        let high = self.wide(Opcode::Shl, high, 32);
        self.wide(Opcode::Or, high, low)
    }

    /// The `width` bits of `value` from bit `shift` up, extended to a word.
    pub fn field_of(&mut self, value: Operand, shift: u64, width: u8, signed: bool) -> Operand {
        let value = if shift == 0 { value } else { self.word(Opcode::Shr, value, shift) };
        let value = if signed { self.op(Opcode::Sext, width, &[value]) } else { value };
        self.word(Opcode::And, value, low_bits(if signed { 32 } else { width }))
    }

    /// The active lanes in which `condition` holds.
    pub fn ballot(&mut self, condition: Operand) -> Operand {
        let dest = self.temporary(true);
        self.ops.push(Op::collective(dest, Collective::Ballot, &[condition]));
        dest.into()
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

    pub fn read(&mut self, register: Register) -> Operand {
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
            Kind::Word(text) if word < 2 => number(text).map(|bits| (bits >> (32 * word) & low_bits(32)).into()),
            _ => None,
        };
        value.ok_or_else(|| field.unknown())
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
        Ok(if inverted { self.op(Opcode::Not, 32, &[value]) } else { value })
    }

    /// The next operand as 64 bits.
    pub fn pair(&mut self) -> Decoded<Operand> {
        let field = self.plain_field()?;
        let (low, high) = (self.value(field, 0)?, self.value(field, 1)?);
        Ok(self.join(low, high))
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
        let is_ready = self.ops.last().is_some_and(|op| {
            let is_narrow = match op.kind {
                OpKind::Compute { opcode, width, .. } => opcode.result_width(width) <= 32,
                _ => op.location().is_none_or(|at| at.width <= 32),
            };
            is_narrow && op.dest().map(Operand::from) == Some(value)
        });
        let value = if is_ready {
            value
        } else {
            let copy = self.temporary(self.uniform);
            self.ops.push(Op::mov(copy, value));
            copy.into()
        };
        self.divisors.remove(&slot);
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

    pub fn write_pair(&mut self, register: Register, value: Operand) -> Decoded {
        self.write_with(register.plus(1), |d| d.wide(Opcode::Shr, value, 32));
        self.write(register, value)
    }
}
