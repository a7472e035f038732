//! The scalar instructions with which AMD GPUs steer a wave.

use strum::{EnumString, IntoStaticStr};

use crate::kernel::{Opcode, Operand, SyntaxError, WarpReg};
use crate::machine::text::{Fields, Readable};
use crate::machine::{Control, Field, Label};

pub const EXEC: WarpReg = WarpReg::from_raw_unchecked(0);
pub const VCC: WarpReg = WarpReg::from_raw_unchecked(1);
pub const SCC: WarpReg = WarpReg::from_raw_unchecked(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instr {
    /// `dest = a op b`, and SCC = (dest ≠ 0).
    Logic(Logic, WarpReg, Operand, Operand),
    /// `dest = source`
    Mov(WarpReg, Operand),
    /// `dest = EXEC`, EXEC = `source op dest`, and SCC = (EXEC ≠ 0).
    Saveexec(Logic, WarpReg, Operand),
    Branch(Condition, Label),
    /// `dest` = the depth of the branch stack.
    SaveDepth(WarpReg),
    /// Splits EXEC by a mask. The smaller side runs first, and the other is pushed.
    Fork(WarpReg, Label),
    /// Goes on if the branch stack has the given depth, and else pops it into the pc and EXEC.
    Join(Operand),
    Endpgm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logic {
    And,
    Or,
    Xor,
    Andn2,
}

/// Each with the mnemonics of its plain and its `saveexec` form.
const LOGIC: [(Logic, Opcode, &str, &str); 4] = [
    (Logic::And, Opcode::And, "s_and_b64", "s_and_saveexec"),
    (Logic::Or, Opcode::Or, "s_or_b64", "s_or_saveexec"),
    (Logic::Xor, Opcode::Xor, "s_xor_b64", "s_xor_saveexec"),
    (Logic::Andn2, Opcode::Andn, "s_andn2_b64", "s_andn2_saveexec"),
];

impl Logic {
    pub fn opcode(self) -> Opcode {
        LOGIC[self as usize].1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Condition {
    #[strum(serialize = "s_branch")]
    Always,
    #[strum(serialize = "s_cbranch_execz")]
    Execz,
    #[strum(serialize = "s_cbranch_execnz")]
    Execnz,
    #[strum(serialize = "s_cbranch_vccz")]
    Vccz,
    #[strum(serialize = "s_cbranch_vccnz")]
    Vccnz,
    #[strum(serialize = "s_cbranch_scc0")]
    Scc0,
    #[strum(serialize = "s_cbranch_scc1")]
    Scc1,
}

impl Condition {
    /// The register that it tests as a whole, and whether it holds when that is not zero.
    pub fn test(self) -> Option<(WarpReg, bool)> {
        match self {
            Condition::Always => None,
            Condition::Execz | Condition::Execnz => Some((EXEC, self == Condition::Execnz)),
            Condition::Vccz | Condition::Vccnz => Some((VCC, self == Condition::Vccnz)),
            Condition::Scc0 | Condition::Scc1 => Some((SCC, self == Condition::Scc1)),
        }
    }
}

impl Control for Instr {
    fn overwrites(&self) -> usize {
        matches!(self, Instr::Logic(..) | Instr::Mov(..) | Instr::Saveexec(..) | Instr::SaveDepth(_)).into()
    }

    fn spell(&self) -> (&'static str, Vec<Field>) {
        let (scalar, operand) = (|reg| Field::Operand(Operand::Warp(reg)), Field::Operand);
        match *self {
            Instr::Logic(logic, dest, a, b) => (LOGIC[logic as usize].2, vec![scalar(dest), operand(a), operand(b)]),
            Instr::Mov(dest, source) => ("s_mov_b64", vec![scalar(dest), operand(source)]),
            Instr::Saveexec(logic, dest, source) => (LOGIC[logic as usize].3, vec![scalar(dest), operand(source)]),
            Instr::Branch(condition, target) => (condition.into(), vec![Field::Label(target)]),
            Instr::SaveDepth(dest) => ("s_getreg_csp", vec![scalar(dest)]),
            Instr::Fork(mask, target) => ("s_cbranch_i_fork", vec![scalar(mask), Field::Label(target)]),
            Instr::Join(depth) => ("s_cbranch_join", vec![operand(depth)]),
            Instr::Endpgm => ("s_endpgm", vec![]),
        }
    }
}

impl Readable for Instr {
    const FIXED_REGISTERS: &[&str] = &["exec", "vcc", "scc"];

    fn read(mnemonic: &str, fields: &mut Fields) -> Result<Option<Instr>, SyntaxError> {
        for (logic, _, plain, saveexec) in LOGIC {
            if mnemonic == plain {
                return Ok(Some(Instr::Logic(logic, fields.warp_register()?, fields.scalar()?, fields.scalar()?)));
            } else if mnemonic.strip_suffix("_b64").unwrap_or(mnemonic) == saveexec {
                return Ok(Some(Instr::Saveexec(logic, fields.warp_register()?, fields.scalar()?)));
            }
        }
        Ok(Some(match mnemonic {
            "s_mov_b64" => Instr::Mov(fields.warp_register()?, fields.scalar()?),
            "s_getreg_csp" => Instr::SaveDepth(fields.warp_register()?),
            "s_cbranch_i_fork" => Instr::Fork(fields.warp_register()?, fields.label()?),
            "s_cbranch_join" => Instr::Join(fields.scalar()?),
            "s_endpgm" => Instr::Endpgm,
            _ => match mnemonic.parse() {
                Ok(condition) => Instr::Branch(condition, fields.label()?),
                Err(_) => return Ok(None),
            },
        }))
    }
}
