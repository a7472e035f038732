//! The program under construction, and the hardware's registers in it.
//!
//! Each 32-bit register is one register of the program, so a pair is joined before use and split after. EXEC and
//! VCC are the exception: the machine tests them whole. A value in a register never has bits past the register's width.

use super::launch::Segments;
use super::syntax::{Decoded, EXEC_LO, File, Instruction, Range, VCC_LO, integer, unknown_operand};
use super::target::Target;
use crate::kernel::Opcode::{Mov, Select, Shr};
use crate::kernel::{Collective, Dest, Interface, Line, Op, OpKind, Operand, Premise, WarpReg, low_bits};
use crate::lift::{Build, Storage, Stream, Unit, float_bits};
use crate::machine::execmask::{EXEC, Instr, SCC, VCC};
use crate::machine::{Guard, Program};

fn unit_of(range: Range) -> Unit {
    if range.file == File::Scalar { Unit::Scalar } else { Unit::Vector }
}

pub struct Builder {
    pub program: Program<Instr>,
    pub stream: Stream,
    pub target: Target,
    pub segments: Segments,
    /// Whether floats, and whether doubles, keep their subnormals.
    pub keeps_subnormals: [Operand; 2],
    /// Whether the code has the instructions with which an approximate result is corrected.
    pub corrects_approximations: bool,
    /// The unit of the current instruction.
    pub unit: Unit,
}

impl Build for Builder {
    fn result_of(&self, make: impl FnOnce(Dest) -> Op) -> Operand {
        self.stream.on(self.unit).result_of(make)
    }
}

impl Builder {
    pub fn new(interface: Interface, target: Target, segments: Segments) -> Builder {
        let (program, stream) = (Program::new(interface).with_fixed_registers(), Stream::default());
        // The machine knows these by their ids.
        for name in &program.code.warp_registers {
            stream.register(Storage::Values(Unit::Scalar), name.clone());
        }
        let keeps_subnormals = target.keeps_subnormals.unwrap_or_default().map(|keeps| Operand::Imm(keeps.into()));
        Builder {
            program,
            stream,
            target,
            segments,
            keeps_subnormals,
            corrects_approximations: true,
            unit: Unit::Scalar,
        }
    }

    pub fn finish(mut self) -> Program<Instr> {
        let code = &mut self.program.code;
        (code.registers, code.warp_registers, code.premises) = self.stream.finish();
        self.program
    }

    pub fn interface(&mut self) -> &mut Interface {
        &mut self.program.code.interface
    }

    pub fn begin_instruction(&mut self, line: Line, unit: Unit) {
        self.stream.begin(line);
        self.unit = unit;
    }

    pub fn end_instruction(&mut self) {
        self.program.push_ops(&self.stream.take_ops());
    }

    pub fn push(&self, op: Op) {
        self.stream.push(op);
    }

    pub fn push_control(&mut self, instr: Instr) {
        self.end_instruction();
        self.program.push_guarded(Guard::ALWAYS, instr, self.stream.line());
    }

    /// A scalar register for state that no operand names.
    pub fn hidden_scalar(&self, name: &str) -> Dest {
        self.stream.register(Storage::Values(Unit::Scalar), name.into())
    }

    pub fn exec(&self) -> Range {
        Range::scalar(EXEC_LO, self.target.wave as u16 / 32)
    }

    /// Switches on a lane if none is. Only a lane can trap, but a wave runs its instructions without any.
    pub fn wake_a_lane(&self) {
        let exec = Operand::Warp(EXEC);
        self.push(Op::compute(Dest::Warp(EXEC), Select, 64, &[exec, exec, Operand::Imm(1)]));
    }

    /// Ends the run of a wave that gets here.
    pub fn stop(&self, premise: Premise) {
        self.wake_a_lane();
        self.stream.require(Operand::Imm(0), premise);
    }

    pub fn require_known_floats(&self, instruction: &Instruction) -> Decoded<()> {
        match self.target.keeps_subnormals {
            Some(_) => Ok(()),
            None => Err(format!("`{}` in this rounding or denormal mode", instruction.mnemonic)),
        }
    }

    /// A builder for what runs once for the wave, whatever the current instruction is.
    pub fn scalar(&self) -> impl Build {
        self.stream.on(Unit::Scalar)
    }

    /// The active lanes in which `condition` holds.
    pub fn ballot(&self, condition: Operand) -> Operand {
        self.scalar().across(Collective::Ballot, [condition])
    }

    /// A copy of `value` under the name by which a report should call it. If `value` is a temporary, it is used up.
    pub fn named(&self, name: String, value: Operand) -> Operand {
        let dest = self.stream.register(Storage::Values(self.unit), name.into());
        self.assign(dest, 64, value);
        dest.into()
    }

    /// `dest` = the low `width` bits of `value`, which nothing may read afterwards if it is a temporary.
    fn assign(&self, dest: Dest, width: u8, value: Operand) {
        // Most results can be computed in place.
        let needs_no_cut = match self.stream.last_op().map(|op| op.kind) {
            Some(OpKind::Compute { opcode, width: computed, .. }) => opcode.result_width(computed) <= width,
            _ => false,
        };
        if !(needs_no_cut && self.stream.redirect(value, dest)) {
            self.push(Op::compute(dest, Mov, width, &[value]));
        }
    }

    /// The 64-bit register that `range` is all or half of, in a wave of 64; or all that counts of it, in one of 32.
    fn mask_register(&self, range: Range) -> Option<WarpReg> {
        if range.file != File::Scalar || u32::from(range.count) * 32 > self.target.wave {
            return None;
        }
        match if self.target.wave == 64 { range.first & !1 } else { range.first } {
            EXEC_LO => Some(EXEC),
            VCC_LO => Some(VCC),
            _ => None,
        }
    }

    /// The program's register for one 32-bit register.
    pub fn register(&self, range: Range) -> Dest {
        self.stream.register(Storage::Values(unit_of(range)), range.name())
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
    pub fn get(&self, range: Range) -> Operand {
        let code = self.stream.on(unit_of(range));
        match self.mask_register(range).map(Operand::Warp) {
            _ if range.is_null() => Operand::Imm(0),
            Some(whole) if range.count == 2 => whole,
            Some(whole) if range.first.is_multiple_of(2) => code.op(Mov, 32, [whole]),
            Some(whole) => code.wide(Shr, whole, 32),
            None if range.count == 1 => self.register(range).into(),
            // A register that was never written is undefined in all 64 bits.
            None => code.join(code.op(Mov, 32, [self.get(range.part(0, 1))]), self.get(range.part(1, 1))),
        }
    }

    /// Writes one register, or a pair. If `value` is a temporary, it is used up.
    pub fn set(&self, range: Range, value: Operand) {
        let code = self.stream.on(unit_of(range));
        match self.mask_register(range) {
            _ if range.is_null() => {}
            Some(whole) if u32::from(range.count) * 32 == self.target.wave => {
                self.assign(Dest::Warp(whole), self.target.wave as u8, value);
            }
            Some(whole) => {
                let other = self.get(Range::scalar(range.first ^ 1, 1));
                let (low, high) = if range.first.is_multiple_of(2) { (value, other) } else { (other, value) };
                self.assign(Dest::Warp(whole), 64, code.join(code.op(Mov, 32, [low]), high));
            }
            None if range.count == 1 => self.assign(self.register(range), 32, value),
            None => {
                self.set(range.part(1, 1), code.wide(Shr, value, 32));
                self.set(range.part(0, 1), code.op(Mov, 32, [value]));
            }
        }
    }

    /// The value of a register, a pair or a constant, as an operand of 32 or 64 bits. A constant may have 16.
    pub fn read(&self, text: &str, width: u8) -> Decoded<Operand> {
        if let Some(bits) = integer(text).or_else(|| float_constant(text, width)) {
            return Ok(Operand::Imm(bits & low_bits(width)));
        }
        Ok(match text {
            "src_scc" => self.op(Mov, 1, [Operand::Warp(SCC)]),
            "src_shared_base" if width == 64 => Operand::Address(self.segments.lds),
            "src_private_base" if width == 64 => Operand::Address(self.segments.scratch),
            _ => {
                let range = self.range(text, u16::from(width / 32))?;
                self.get(range)
            }
        })
    }

    /// The scalar registers of a mask with one bit for each lane of the wave.
    pub fn mask_range(&self, text: &str) -> Decoded<Range> {
        let range = self.range(text, self.target.wave as u16 / 32)?;
        if range.file == File::Scalar { Ok(range) } else { unknown_operand(text) }
    }

    /// A warp register that holds the mask `text`.
    pub fn read_mask(&self, text: &str) -> Decoded<WarpReg> {
        let mask = match integer(text) {
            Some(bits) => Operand::Imm(bits),
            None => self.get(self.mask_range(text)?),
        };
        if let Operand::Warp(reg) = mask {
            return Ok(reg);
        }
        let reg = self.warp_temporary();
        self.push(Op::compute(Dest::Warp(reg), Mov, 64, &[mask]));
        Ok(reg)
    }

    pub fn warp_temporary(&self) -> WarpReg {
        match self.stream.temporary(Unit::Scalar) {
            Dest::Warp(reg) => reg,
            other => unreachable!("{other:?} is not scalar"),
        }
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
    Some(float_bits(value, width))
}
