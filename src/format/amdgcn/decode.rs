//! Walks a kernel's lines: labels, control instructions, and those that reach across lanes.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::listing::{Function, Source, first_word};
use super::syntax::{Decoded, File, Instruction, Range, inside, unknown_operand};
use super::{alu, constants, memory};
use crate::kernel::{Collective, Dest, Interface, Line, Op, Opcode, Operand, limits};
use crate::lift::{Build, Unit};
use crate::machine::execmask::{Condition, Instr, SCC};
use crate::machine::{Label, Program};
use crate::transform::Unsupported;

/// What only waits, hints or keeps caches coherent. A barrier has no other wave to wait for.
const WITHOUT_EFFECT: [&str; 26] = [
    "s_nop",
    "v_nop",
    "s_sleep",
    "s_setprio",
    "s_clause",
    "s_delay_alu",
    "s_barrier",
    "s_waitcnt",
    "s_waitcnt_vscnt",
    "s_waitcnt_vmcnt",
    "s_waitcnt_lgkmcnt",
    "s_waitcnt_expcnt",
    "s_waitcnt_depctr",
    "s_inst_prefetch",
    "s_set_inst_prefetch_distance",
    "s_dcache_inv",
    "s_dcache_wb",
    "buffer_inv",
    "buffer_invl2",
    "buffer_wbl2",
    "buffer_wbinvl1",
    "buffer_wbinvl1_vol",
    "buffer_gl0_inv",
    "buffer_gl1_inv",
    ".p2align",
    ".loc",
];

/// The hardware keeps its branch stack in this many scalar registers, from s0 on.
const BRANCH_STACK_REGISTERS: u16 = 24;

struct Decoder<'a> {
    builder: Builder,
    function: &'a Function<'a>,
    labels: FxHashMap<&'a str, Label>,
    /// The lines that are still to be decoded.
    rest: &'a [Source<'a>],
}

impl Function<'_> {
    /// The program for `execmask`, over the memory and the arguments of `source`, or over guessed ones.
    pub fn program(&self, source: Option<&Interface>) -> Result<Program<Instr>, Unsupported> {
        if self.body.len() > limits::OPERATIONS {
            return Err(Unsupported(format!("`{}` has more than {} lines", self.name, limits::OPERATIONS)));
        }
        let mut builder = self.start_kernel(self.target()?, source)?;
        let entry = builder.program.label(self.name);
        builder.program.bind(entry);

        let unsupported = |line: &Source, what| Unsupported(format!("line {}: {what} is not supported", line.number));
        let mut labels = FxHashMap::default();
        for (line, name) in self.body.iter().filter_map(|line| Some((line, line.text.strip_suffix(':')?))) {
            if labels.insert(name, builder.program.label(name)).is_some() {
                return Err(unsupported(line, format!("a second label `{name}`")));
            }
        }
        if let Some(line) = self.use_of_branch_stack() {
            return Err(unsupported(line, "a use of s0 to s23, where FORK keeps its stack,".into()));
        }
        // The label within a long branch is no place to jump to.
        for pair in self.body.windows(2).filter(|pair| first_word(pair[0].text).0 == "s_getpc_b64") {
            pair[1].text.strip_suffix(':').and_then(|name| labels.remove(name));
        }
        let mut decoder = Decoder { builder, function: self, labels, rest: &self.body };
        while let Some(line) = decoder.rest.split_off_first() {
            decoder.line(*line).map_err(|what| unsupported(line, what))?;
        }
        Ok(decoder.builder.finish())
    }

    /// A line that can run after a FORK and names a register of the branch stack. The machine keeps the two apart.
    fn use_of_branch_stack(&self) -> Option<&Source<'_>> {
        let is_fork = |line: &Source| line.text.starts_with("s_cbranch_i_fork");
        self.body.iter().find(|line| is_fork(line))?;
        let is_stack = |range: Range| range.file == File::Scalar && range.first < BRANCH_STACK_REGISTERS;
        let mut later = self.body.iter().skip_while(|line| !is_fork(line) && !line.text.ends_with(':'));
        later.find(|line| line.text.split([' ', '\t', ',', '(', ')', '|', '-']).filter_map(Range::parse).any(is_stack))
    }
}

impl Decoder<'_> {
    fn line(&mut self, line: Source) -> Decoded<()> {
        if let Some(name) = line.text.strip_suffix(':') {
            self.builder.program.bind(self.label(name)?);
            return Ok(());
        }
        let (word, rest) = first_word(line.text);
        // The message frees the wave's vector registers just before it ends.
        let frees_registers = word == "s_sendmsg" && rest == "sendmsg(MSG_DEALLOC_VGPRS)";
        if WITHOUT_EFFECT.contains(&word) || word.starts_with(".cfi_") || word == ".file" || frees_registers {
            return Ok(());
        }
        let unit = if word.starts_with("s_") { Unit::Scalar } else { Unit::Vector };
        self.builder.begin_instruction(Line::new(line.number), unit);
        match line.text.split_once("::") {
            Some((first, second)) => self.dual([first, second])?,
            None => self.instruction(Instruction::parse(line.text))?,
        }
        self.builder.end_instruction();
        Ok(())
    }

    /// `v_dual_x … :: v_dual_y …` does what `v_x` and `v_y` do, at once.
    fn dual(&mut self, halves: [&str; 2]) -> Decoded<()> {
        let plain = halves.map(|half| match half.trim().strip_prefix("v_dual_") {
            Some(rest) if rest.starts_with("cndmask") => Ok(format!("v_{rest}, vcc_lo")),
            Some(rest) => Ok(format!("v_{rest}")),
            None => Err(format!("the instruction `{}` beside another", first_word(half.trim()).0)),
        });
        let [first, second] = plain;
        alu::decode(&self.builder, &mut [Instruction::parse(&first?), Instruction::parse(&second?)])
    }

    fn label(&self, name: &str) -> Decoded<Label> {
        self.labels.get(name).copied().ok_or_else(|| format!("a branch out of the kernel, to `{name}`,"))
    }

    fn instruction(&mut self, mut instruction: Instruction) -> Decoded<()> {
        if let Some(control) = self.control(&instruction)? {
            self.builder.push_control(control);
        } else if !self.special(&instruction)? && !memory::decode(&self.builder, &mut instruction)? {
            self.follow_scratch_descriptor(&instruction);
            return alu::decode(&self.builder, &mut [instruction]);
        }
        instruction.finish()
    }

    fn control(&mut self, instruction: &Instruction) -> Decoded<Option<Instr>> {
        let has_forks = self.builder.target.generation == 9;
        Ok(Some(match instruction.mnemonic {
            "s_endpgm" => Instr::Endpgm,
            "s_getpc_b64" => return self.long_branch(instruction.exactly::<1>()?[0]),
            "s_cbranch_i_fork" if has_forks => {
                let [mask, target] = instruction.exactly()?;
                Instr::Fork(self.builder.read_mask(mask)?, self.label(target)?)
            }
            "s_cbranch_join" if has_forks => Instr::Join(self.builder.read(instruction.exactly::<1>()?[0], 32)?),
            mnemonic => match mnemonic.parse() {
                Ok(condition) => Instr::Branch(condition, self.label(instruction.exactly::<1>()?[0])?),
                Err(_) => return Ok(None),
            },
        }))
    }

    /// A branch past the reach of `s_branch` adds its distance to the pc in `pair`, and jumps there.
    fn long_branch(&mut self, pair: &str) -> Decoded<Option<Instr>> {
        let pair = self.builder.range(pair, 2)?;
        let Some((target, rest)) = long_branch_target(pair, self.rest) else { return Ok(None) };
        self.rest = rest;
        self.builder.set(pair, Operand::Undef);
        self.builder.push(Op::mov(Dest::Warp(SCC), Operand::Undef));
        Ok(Some(Instr::Branch(Condition::Always, self.label(target)?)))
    }

    /// Decodes an instruction that reaches across lanes or into the hardware's state, or gives `false`.
    fn special(&mut self, instruction: &Instruction) -> Decoded<bool> {
        let builder = &mut self.builder;
        match instruction.mnemonic {
            "v_readfirstlane_b32" => {
                let [dest, source] = instruction.exactly()?;
                let source = builder.read(source, 32)?;
                let value = builder.scalar().across(Collective::Readfirst, [source]);
                builder.unit = Unit::Scalar;
                builder.set(builder.range(dest, 1)?, value);
            }
            "v_readlane_b32" => {
                let [dest, source, lane] = instruction.exactly()?;
                let (source, lane) = (builder.read(source, 32)?, lane_number(builder, lane)?);
                let value = builder.scalar().across(Collective::Readlane, [source, lane]);
                builder.set(builder.range(dest, 1)?, value);
            }
            "v_writelane_b32" => {
                let [dest, source, lane] = instruction.exactly()?;
                let (dest, lane) = (builder.vector_range(dest, 1)?, lane_number(builder, lane)?);
                let (dest, source) = (builder.register(dest), builder.read(source, 32)?);
                builder.push(Op::collective(dest, Collective::Writelane, &[source, lane]));
            }
            "s_getpc_b64" => {
                constants::address(builder, self.function, instruction.exactly::<1>()?[0], &mut self.rest)?;
            }
            "s_getreg_b32" => {
                let [dest, source] = instruction.exactly()?;
                let fields = inside(source, "hwreg").map(|fields| fields.split(',').map(str::trim).collect::<Vec<_>>());
                // The top three bits of MODE are the branch stack's pointer.
                if builder.target.generation != 9 || fields.as_deref() != Some(&["HW_REG_MODE", "29", "3"]) {
                    return unknown_operand(source);
                }
                let depth = builder.warp_temporary();
                builder.push_control(Instr::SaveDepth(depth));
                builder.set(builder.range(dest, 1)?, Operand::Warp(depth));
            }
            // Scratch memory needs no base here.
            "s_setreg_b32" => match instruction.exactly()? {
                ["hwreg(HW_REG_FLAT_SCR_LO)" | "hwreg(HW_REG_FLAT_SCR_HI)", _] => {}
                [other, _] => return unknown_operand(other),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// LLVM's prologue may move the descriptor, which arrives in s[0:3], to other registers.
    fn follow_scratch_descriptor(&mut self, instruction: &Instruction) {
        if let ("s_mov_b64", [dest, "s[2:3]"]) = (instruction.mnemonic, &instruction.operands[..])
            && let Some(descriptor @ 0) = &mut self.builder.launch.scratch_descriptor
        {
            *descriptor = Range::parse(dest).map_or(0, |upper| upper.first.saturating_sub(2));
        }
    }
}

/// The label that the lines after `s_getpc_b64 pair` jump to, and the lines that follow the jump.
fn long_branch_target<'a>(pair: Range, lines: &'a [Source<'a>]) -> Option<(&'a str, &'a [Source<'a>])> {
    let (pc, lines) = (lines.first()?.text.strip_suffix(':')?, &lines[1..]);
    let mut lines = lines.iter();
    let mut next = |mnemonic: &str| {
        let line = lines.find(|line| !matches!(first_word(line.text).0, "s_waitcnt_depctr" | "s_delay_alu"))?;
        let (word, operands) = first_word(line.text);
        (word == mnemonic).then(|| operands.split(',').map(str::trim).collect::<Vec<_>>())
    };
    let mut addition = |mnemonic: &str, half: u16, part: &str| {
        let [dest, source, distance] = next(mnemonic)?[..] else { return None };
        let target = distance.strip_prefix('(')?.strip_suffix(part)?.strip_suffix(pc)?.strip_suffix('-')?;
        (dest == source && Range::parse(dest) == Some(pair.part(half, 1))).then_some(target)
    };
    let (low, high) = (addition("s_add_u32", 0, ")&4294967295")?, addition("s_addc_u32", 1, ")>>32")?);
    let jumps = matches!(next("s_setpc_b64")?[..], [address] if Range::parse(address) == Some(pair));
    (jumps && low == high && !pair.is_null()).then_some((low, lines.as_slice()))
}

/// The lane that a scalar operand selects. The rest of the instruction is scalar too.
fn lane_number(builder: &mut Builder, text: &str) -> Decoded<Operand> {
    builder.unit = Unit::Scalar;
    let lane = builder.read(text, 32)?;
    Ok(builder.word(Opcode::And, lane, u64::from(builder.target.wave) - 1))
}
