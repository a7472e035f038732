//! The program under construction, and the hardware's registers in it.
//!
//! Each 32-bit register is one register of the program, so a pair is joined before use and split after. EXEC and
//! VCC are the exception: the machine tests them whole. A value in a register never has bits past the register's width.

use rustc_hash::FxHashMap;

use super::launch::Launch;
use super::syntax::{Decoded, EXEC_LO, File, Range, VCC_LO, integer, unknown_operand};
use crate::kernel::{Collective, Dest, Line, Op, OpKind, Opcode, Operand, WarpReg, low_bits};
use crate::machine::execmask::{EXEC, Instr, VCC};
use crate::machine::{Guard, Program};
use crate::warp::{Value, scalar};

/// Where a value is computed: once for the wave, or in each active lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Scalar,
    Vector,
}

impl Unit {
    fn of(range: Range) -> Unit {
        if range.file == File::Scalar { Unit::Scalar } else { Unit::Vector }
    }
}

pub struct Builder {
    pub program: Program<Instr>,
    pub launch: Launch,
    /// The unit of the current instruction.
    pub unit: Unit,
    line: Line,
    /// The operations of the current instruction.
    ops: Vec<Op>,
    registers: FxHashMap<(File, u16), Dest>,
    named: FxHashMap<(Unit, String), Dest>,
    /// For each unit: its temporaries, and how many of them the current instruction has taken.
    temporaries: [(Vec<Dest>, usize); 2],
}

impl Builder {
    pub fn new(program: Program<Instr>, launch: Launch) -> Builder {
        Builder {
            program,
            launch,
            unit: Unit::Scalar,
            line: Line::default(),
            ops: Vec::new(),
            registers: FxHashMap::default(),
            named: FxHashMap::default(),
            temporaries: Default::default(),
        }
    }

    pub fn begin_instruction(&mut self, line: Line, unit: Unit) {
        (self.line, self.unit) = (line, unit);
        self.temporaries.iter_mut().for_each(|(_, taken)| *taken = 0);
    }

    pub fn end_instruction(&mut self) {
        self.program.push_ops(&self.ops);
        self.ops.clear();
    }

    pub fn push(&mut self, op: Op) {
        self.ops.push(op.at(self.line));
    }

    pub fn push_control(&mut self, instr: Instr) {
        self.end_instruction();
        self.program.push_guarded(Guard::ALWAYS, instr, self.line);
    }

    fn add_register(&mut self, unit: Unit, name: &str) -> Dest {
        match unit {
            Unit::Scalar => Dest::Warp(self.program.code.warp_registers.push(name.into())),
            Unit::Vector => Dest::Reg(self.program.add_register(name)),
        }
    }

    /// A register that is free until the instruction ends.
    pub fn temporary(&mut self, unit: Unit) -> Dest {
        let (known, taken) = &self.temporaries[unit as usize];
        if *taken == known.len() {
            let name = if unit == Unit::Scalar { format!("s{}", 200 + taken) } else { format!("t{taken}") };
            let new = self.add_register(unit, &name);
            self.temporaries[unit as usize].0.push(new);
        }
        let (known, taken) = &mut self.temporaries[unit as usize];
        *taken += 1;
        known[*taken - 1]
    }

    /// A copy of `value` under the name by which a report should call it.
    pub fn named(&mut self, name: String, value: Operand) -> Operand {
        let key = (self.unit, name);
        let dest = self.named.get(&key).copied().unwrap_or_else(|| self.add_register(key.0, &key.1));
        self.named.insert(key, dest);
        self.assign(dest, 64, value);
        dest.into()
    }

    /// A temporary of `unit` that holds the result, or a literal if that is known already.
    pub fn compute_on(&mut self, unit: Unit, opcode: Opcode, width: u8, args: &[Operand]) -> Operand {
        let literal = |position: usize| match args.get(position) {
            Some(&Operand::Imm(bits)) => Some(Value::of(bits)),
            Some(_) => None,
            None => Some(Value::of(0)),
        };
        if let (Some(a), Some(b), Some(c)) = (literal(0), literal(1), literal(2))
            && let Ok(result) = scalar::evaluate(opcode, width, [a, b, c])
        {
            return Operand::Imm(result.bits);
        }
        let dest = self.temporary(unit);
        self.push(Op::compute(dest, opcode, width, args));
        dest.into()
    }

    pub fn compute(&mut self, opcode: Opcode, width: u8, args: &[Operand]) -> Operand {
        self.compute_on(self.unit, opcode, width, args)
    }

    /// `opcode value, literal`
    pub fn with(&mut self, opcode: Opcode, width: u8, value: Operand, literal: u64) -> Operand {
        self.compute(opcode, width, &[value, Operand::Imm(literal)])
    }

    /// `dest` = the low `width` bits of `value`, which nothing may read afterwards if it is a temporary.
    fn assign(&mut self, dest: Dest, width: u8, value: Operand) {
        let is_temporary = |dest: Dest| self.temporaries.iter().any(|(known, _)| known.contains(&dest));
        // Most results can be computed in place.
        if let Some(Op { kind: OpKind::Compute { dest: last, opcode, width: computed, .. }, .. }) = self.ops.last_mut()
            && Operand::from(*last) == value
            && opcode.result_width(*computed) <= width
            && std::mem::discriminant(last) == std::mem::discriminant(&dest)
            && is_temporary(*last)
        {
            *last = dest;
        } else {
            self.push(Op::compute(dest, Opcode::Mov, width, &[value]));
        }
    }

    /// The 64-bit register that `range` is all or half of, in a wave of 64; or all that counts of it, in one of 32.
    fn mask_register(&self, range: Range) -> Option<WarpReg> {
        let pair = if self.launch.wave == 64 { range.first & !1 } else { range.first };
        let register = [(EXEC_LO, EXEC), (VCC_LO, VCC)].into_iter().find(|&(number, _)| number == pair);
        register
            .filter(|_| range.file == File::Scalar && u32::from(range.count) * 32 <= self.launch.wave)
            .map(|it| it.1)
    }

    /// The program's register for one 32-bit register.
    pub fn register(&mut self, range: Range) -> Dest {
        let key = (range.file, range.first);
        let dest = self.registers.get(&key).copied();
        let dest = dest.unwrap_or_else(|| self.add_register(Unit::of(range), &range.name()));
        self.registers.insert(key, dest);
        dest
    }

    /// The `words` registers that `text` names.
    pub fn range(&self, text: &str, words: u16) -> Decoded<Range> {
        let fits = |range: &Range| {
            (range.count == words || range.is_null()) && (self.unit == Unit::Vector || range.file == File::Scalar)
        };
        Range::parse(text).filter(fits).map_or_else(|| unknown_operand(text), Ok)
    }

    /// The same, if they are vector registers.
    pub fn vector_range(&self, text: &str, words: u16) -> Decoded<Range> {
        let range = self.range(text, words)?;
        if range.file == File::Scalar { unknown_operand(text) } else { Ok(range) }
    }

    /// The value of one register, or of a pair.
    pub fn get(&mut self, range: Range) -> Operand {
        let unit = Unit::of(range);
        match self.mask_register(range).map(Operand::Warp) {
            _ if range.is_null() => Operand::Imm(0),
            Some(whole) if range.count == 2 => whole,
            Some(whole) if range.first.is_multiple_of(2) => self.compute_on(unit, Opcode::Mov, 32, &[whole]),
            Some(whole) => self.compute_on(unit, Opcode::Shr, 64, &[whole, Operand::Imm(32)]),
            None if range.count == 1 => self.register(range).into(),
            None => {
                let (low, high) = (self.get(range.part(0, 1)), self.get(range.part(1, 1)));
                self.join(unit, low, high)
            }
        }
    }

    fn join(&mut self, unit: Unit, low: Operand, high: Operand) -> Operand {
        let low = self.compute_on(unit, Opcode::Mov, 32, &[low]);
        let high = self.compute_on(unit, Opcode::Shl, 64, &[high, Operand::Imm(32)]);
        self.compute_on(unit, Opcode::Or, 64, &[low, high])
    }

    /// Writes one register, or a pair. If `value` is a temporary, it is used up.
    pub fn set(&mut self, range: Range, value: Operand) {
        let unit = Unit::of(range);
        match self.mask_register(range) {
            _ if range.is_null() => {}
            Some(whole) if u32::from(range.count) * 32 == self.launch.wave => {
                self.assign(Dest::Warp(whole), self.launch.wave as u8, value);
            }
            Some(whole) => {
                let other = self.get(Range::scalar(range.first ^ 1, 1));
                let (low, high) = if range.first.is_multiple_of(2) { (value, other) } else { (other, value) };
                let joined = self.join(unit, low, high);
                self.assign(Dest::Warp(whole), 64, joined);
            }
            None if range.count == 1 => {
                let dest = self.register(range);
                self.assign(dest, 32, value);
            }
            None => {
                let high = self.compute_on(unit, Opcode::Shr, 64, &[value, Operand::Imm(32)]);
                self.set(range.part(1, 1), high);
                let low = self.compute_on(unit, Opcode::Mov, 32, &[value]);
                self.set(range.part(0, 1), low);
            }
        }
    }

    /// The value of a register, a pair or a constant, as an operand of 32 or 64 bits.
    pub fn read(&mut self, text: &str, width: u8) -> Decoded<Operand> {
        if let Some(bits) = integer(text).or_else(|| float_constant(text, width)) {
            return Ok(Operand::Imm(bits & low_bits(width)));
        }
        Ok(match text {
            "src_shared_base" if width == 64 => Operand::Address(self.launch.lds),
            "src_private_base" if width == 64 => Operand::Address(self.launch.scratch),
            _ => {
                let range = self.range(text, u16::from(width / 32))?;
                self.get(range)
            }
        })
    }

    /// The scalar registers of a mask with one bit for each lane of the wave.
    pub fn mask_range(&self, text: &str) -> Decoded<Range> {
        let range = self.range(text, self.launch.wave as u16 / 32)?;
        if range.file == File::Scalar { Ok(range) } else { unknown_operand(text) }
    }

    /// A warp register that holds the mask `text`.
    pub fn read_mask(&mut self, text: &str) -> Decoded<WarpReg> {
        let mask = match integer(text) {
            Some(bits) => Operand::Imm(bits),
            None => self.get(self.mask_range(text)?),
        };
        if let Operand::Warp(reg) = mask {
            return Ok(reg);
        }
        let reg = self.warp_temporary();
        self.push(Op::compute(Dest::Warp(reg), Opcode::Mov, 64, &[mask]));
        Ok(reg)
    }

    pub fn warp_temporary(&mut self) -> WarpReg {
        match self.temporary(Unit::Scalar) {
            Dest::Warp(reg) => reg,
            other => unreachable!("{other:?} is not scalar"),
        }
    }

    pub fn collective(&mut self, unit: Unit, collective: Collective, args: &[Operand]) -> Operand {
        let dest = self.temporary(unit);
        self.push(Op::collective(dest, collective, args));
        dest.into()
    }
}

/// The bits of one of the floating-point constants that an instruction can hold without a literal.
fn float_constant(text: &str, width: u8) -> Option<u64> {
    let value: f64 = match text.strip_prefix('-').unwrap_or(text) {
        "0.5" | "1.0" | "2.0" | "4.0" => text.parse().ok()?,
        // The hardware's 1/2π is rounded down.
        _ if text.starts_with("0.15915494") => f64::from_bits(0x3fc4_5f30_6dc9_c882),
        _ => return None,
    };
    Some(if width == 64 { value.to_bits() } else { (value as f32).to_bits().into() })
}
