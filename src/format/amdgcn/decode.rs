//! Walks the lines of a function and of those that it calls: labels, control instructions and the wave's modes.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::convention::{CALLER, Return, start_function};
use super::indexing::{Indexed, indexed_move};
use super::launch::start_kernel;
use super::listing::{Function, Listing, Source, first_word};
use super::symbols::{Symbols, additions, code_address, is_filler};
use super::syntax::{Decoded, File, Instruction, M0, Range, inside, integer, unknown_operand};
use super::target::keeps_subnormals;
use super::{aco, alu, foreign, lanes, memory, packed};
use crate::kernel::{Action, Barrier, Company, Dest, Interface, Line, Op, OpKind, Opcode, Operand, Premise, limits};
use crate::lift::{self, Build, Unit};
use crate::machine::execmask::{Condition, Instr, SCC};
use crate::machine::{Label, Program};
use crate::transform::Unsupported;

/// What only waits, hints or keeps caches coherent.
#[rustfmt::skip]
const WITHOUT_EFFECT: [&str; 26] = [
    "s_nop", "v_nop", "s_sleep", "s_setprio", "s_clause", "s_delay_alu",
    "s_inst_prefetch", "s_set_inst_prefetch_distance", "s_prefetch_inst", "s_prefetch_data",
    "s_dcache_inv", "s_dcache_wb", "s_icache_inv", "global_inv", "global_wb", "global_wbinv",
    "buffer_inv", "buffer_invl2", "buffer_wbl2", "buffer_wbinvl1", "buffer_wbinvl1_vol", "buffer_gl0_inv", "buffer_gl1_inv",
    ".p2align", ".loc", ".file",
];

fn is_without_effect(line: &str) -> bool {
    match first_word(line) {
        // The message frees the wave's vector registers just before it ends.
        ("s_sendmsg", message) => message == "sendmsg(MSG_DEALLOC_VGPRS)",
        (word, _) => WITHOUT_EFFECT.contains(&word) || word.starts_with("s_wait") || word.starts_with(".cfi_"),
    }
}

fn barrier(line: &str) -> Option<Barrier> {
    let action = match first_word(line) {
        ("s_barrier", "") => Action::Sync,
        // -1 is the work-group's own barrier.
        ("s_barrier_signal", "-1" | "0xffff") => Action::Arrive,
        ("s_barrier_wait", "-1" | "0xffff") => Action::Wait,
        _ => return None,
    };
    Some(Barrier::new(action, Company::Wave))
}

/// The hardware keeps its branch stack in this many scalar registers, from s0 on.
const BRANCH_STACK_REGISTERS: u16 = 24;

struct Decoder<'a> {
    builder: Builder,
    symbols: Symbols<'a>,
    /// Those of the function at hand.
    labels: FxHashMap<&'a str, Label>,
    /// Its lines that are still to be decoded.
    rest: &'a [Source<'a>],
    /// Each function, then each that is only declared, then the place after each call, in the order of their addresses.
    places: Vec<Label>,
    /// The code that takes a jump to an address there, if there is such a jump.
    dispatch: Option<Label>,
}

impl Listing<'_> {
    /// The program for `execmask`, over the memory and the arguments of `source`, or over guessed ones.
    pub(super) fn decode(&self, index: usize, source: Option<&Interface>) -> Result<Program<Instr>, Unsupported> {
        let target = self.target(index, source.and_then(|source| source.signature.as_deref()))?;
        let symbols = Symbols::new(self, index, source);
        let functions = symbols.functions.clone();
        let (mut builder, back) = if let Some(shader) = &self.aco {
            (aco::start_shader(&symbols, shader, target, source)?, None)
        } else if functions[0].is_kernel {
            (start_kernel(&symbols, target, source)?, None)
        } else {
            start_function(&symbols, target, source).map(|(builder, back)| (builder, Some(back)))?
        };
        let names = functions.iter().map(|function| function.name).chain(symbols.foreign.iter().map(|it| &*it.name));
        let places = names.map(|name| builder.program.label(name)).collect();
        if !symbols.foreign.is_empty() {
            foreign::start_counting(&mut builder);
        }
        let (returned, outside) = (builder.program.label("return"), builder.program.label("end"));
        let mut decoder = Decoder { builder, symbols, labels: FxHashMap::default(), rest: &[], places, dispatch: None };
        for (number, function) in functions.iter().enumerate() {
            decoder.builder.program.bind(decoder.places[number]);
            decoder.function(function)?;
            let is_shader = number == 0 && back.as_ref().is_some_and(|back| back.is_shader);
            // Any other code must not run on into what follows.
            if is_shader || decoder.dispatch.is_some() || back.is_some() || decoder.places.len() > 1 {
                decoder
                    .builder
                    .push_control(Instr::Branch(Condition::Always, if is_shader { returned } else { outside }));
            }
        }
        for (number, callee) in (functions.len()..).zip(&decoder.symbols.foreign.clone()) {
            decoder.builder.program.bind(decoder.places[number]);
            foreign::stand_in(&mut decoder.builder, &decoder.symbols, callee);
            decoder.line(Source { number: 0, text: "s_setpc_b64 s[30:31]" }).map_err(Unsupported)?;
            decoder.builder.end_instruction();
        }
        decoder.epilogue(back, returned);
        Ok(decoder.builder.finish())
    }
}

impl Function<'_> {
    /// A line that can run after a FORK and names a register of the branch stack. The machine keeps the two apart.
    fn use_of_branch_stack(&self) -> Option<&Source<'_>> {
        let is_fork = |line: &Source| line.text.starts_with("s_cbranch_i_fork");
        self.body.iter().find(|line| is_fork(line))?;
        let is_stack = |range: Range| range.file == File::Scalar && range.first < BRANCH_STACK_REGISTERS;
        let mut later = self.body.iter().skip_while(|line| !is_fork(line) && !line.text.ends_with(':'));
        later.find(|line| Range::all_in(line.text).any(is_stack))
    }
}

impl<'a> Decoder<'a> {
    fn function(&mut self, function: &'a Function<'a>) -> Result<(), Unsupported> {
        let refusal = |line: &Source, what| Unsupported(format!("line {}: {what} is not supported", line.number));
        self.labels.clear();
        for line in &function.body {
            if let Some(name) = line.text.strip_suffix(':')
                && self.labels.insert(name, self.builder.program.label(name)).is_some()
            {
                return Err(refusal(line, format!("a second label `{name}`")));
            }
        }
        if let Some(line) = function.use_of_branch_stack() {
            return Err(refusal(line, "a use of s0 to s23, where FORK keeps its stack,".into()));
        }
        // The label within a long branch is no place to jump to.
        for pair in function.body.windows(2) {
            if let (("s_getpc_b64", _), Some(name)) = (first_word(pair[0].text), pair[1].text.strip_suffix(':')) {
                self.labels.remove(name);
            }
        }
        self.rest = &function.body;
        // Firmware that preloads arguments starts past this. Any other is meant to trap.
        if let [Source { text: "s_trap 2", .. }, padding, rest @ ..] = self.rest
            && padding.text.starts_with(".fill")
            && function.setting("user_sgpr_kernarg_preload_length", 0) != Some(0)
        {
            self.rest = rest;
        }
        while let Some(line) = self.rest.split_off_first() {
            if let Err(what) = self.line(*line) {
                // It costs the verdict only if the wave gets here.
                self.builder.stream.take_ops();
                self.builder.stop(Premise::Unmodelled(format!("{what} is not supported").into()));
            }
            self.builder.end_instruction();
            if self.builder.program.code.ops.len() > limits::OPERATIONS {
                return Err(refusal(line, format!("code of more than {} operations", limits::OPERATIONS)));
            }
        }
        Ok(())
    }

    /// Appends the code that jumps go through, and what a function's caller does.
    fn epilogue(&mut self, back: Option<Return>, returned: Label) {
        let builder = &mut self.builder;
        builder.begin_instruction(Line::default(), Unit::Scalar);
        if let Some(dispatch) = self.dispatch {
            builder.program.bind(dispatch);
            let places = self.places.iter().enumerate().map(|(number, &label)| (code_address(number), label));
            let address = builder.hidden_scalar("jump target").into();
            for (known, label) in places.chain(back.as_ref().map(|_| (CALLER, returned))) {
                builder.push(Op::compute(Dest::Warp(SCC), Opcode::Eq, 64, &[address, known.into()]));
                builder.push_control(Instr::Branch(Condition::Scc1, label));
            }
            builder.stop(Premise::Unmodelled("a jump to code that is not in the listing is not supported".into()));
            builder.end_instruction();
        }
        if let Some(back) = back {
            builder.program.bind(returned);
            back.emit(builder);
            builder.push_control(Instr::Endpgm);
        }
    }

    fn line(&mut self, line: Source<'a>) -> Decoded<()> {
        let unit =
            if line.text.starts_with("s_") || line.text.starts_with("v_s_") { Unit::Scalar } else { Unit::Vector };
        self.builder.begin_instruction(Line::new(line.number), unit);
        if let Some(name) = line.text.strip_suffix(':') {
            self.builder.program.bind(self.label(name)?);
            return Ok(());
        }
        if is_without_effect(line.text) {
            return Ok(());
        }
        if line.text == "(invalid instruction)" {
            return Err("an instruction that the driver could not disassemble".into());
        }
        if let Some(barrier) = barrier(line.text) {
            self.builder.push(barrier.plain_op());
            return Ok(());
        }
        if let (Some(driver), Some(distance)) = (self.builder.segments.driver, self.symbols.distance_to_constants(line))
        {
            let pair = self.builder.range(first_word(line.text).1, 2)?;
            self.builder.set(pair, driver.pc(&self.builder, distance));
            return Ok(());
        }
        match line.text.split_once("::") {
            Some((first, second)) => self.dual([first, second]),
            None => self.instruction(Instruction::parse(line.text)),
        }
    }

    /// `v_dual_x … :: v_dual_y …` does what `v_x` and `v_y` do, at once.
    fn dual(&mut self, halves: [&str; 2]) -> Decoded<()> {
        let [first, second] = halves.map(|half| match half.trim().strip_prefix("v_dual_") {
            Some(rest) if rest.starts_with("cndmask") => Ok(format!("v_{rest}, vcc_lo")),
            Some(rest) => Ok(format!("v_{rest}")),
            None => Err(format!("the instruction `{}` beside another", first_word(half.trim()).0)),
        });
        alu::decode(&self.builder, &mut [Instruction::parse(&first?), Instruction::parse(&second?)])
    }

    fn label(&self, name: &str) -> Decoded<Label> {
        self.labels.get(name).copied().ok_or_else(|| format!("a branch out of the function, to `{name}`,"))
    }

    fn instruction(&mut self, mut instruction: Instruction<'a>) -> Decoded<()> {
        if self.control(&instruction)? {
            return Ok(());
        }
        let is_done = self.special(&instruction)?
            || lanes::decode(&mut self.builder, &mut instruction)?
            || packed::decode(&self.builder, &mut instruction)?
            || memory::decode(&mut self.builder, &mut instruction)?;
        if is_done { instruction.finish() } else { alu::decode(&self.builder, &mut [instruction]) }
    }

    /// Decodes an instruction that may go elsewhere, or gives `false`.
    fn control(&mut self, instruction: &Instruction<'a>) -> Decoded<bool> {
        let has_forks = self.builder.target.generation == 9;
        let mut after_call = None;
        let control = match instruction.mnemonic {
            "s_endpgm" => Instr::Endpgm,
            "s_getpc_b64" => {
                let pair = self.builder.range(instruction.exactly::<1>()?[0], 2)?;
                let Some((target, rest)) = long_branch_target(pair, self.rest) else { return Ok(false) };
                self.rest = rest;
                self.builder.set(pair, Operand::Undef);
                self.builder.push(Op::mov(Dest::Warp(SCC), Operand::Undef));
                Instr::Branch(Condition::Always, self.label(target)?)
            }
            "s_setpc_b64" => self.jump_to(instruction.exactly::<1>()?[0])?,
            "s_swappc_b64" => {
                let [link, address] = instruction.exactly()?;
                let (link, jump) = (self.builder.range(link, 2)?, self.jump_to(address)?);
                self.builder.set(link, code_address(self.places.len()).into());
                after_call = Some(self.builder.program.label(format!("back{}", self.places.len())));
                jump
            }
            "s_cbranch_i_fork" if has_forks => {
                let [mask, target] = instruction.exactly()?;
                Instr::Fork(self.builder.read_mask(mask)?, self.label(target)?)
            }
            "s_cbranch_join" if has_forks => Instr::Join(self.builder.read(instruction.exactly::<1>()?[0], 32)?),
            mnemonic => match mnemonic.parse() {
                Ok(condition) => Instr::Branch(condition, self.label(instruction.exactly::<1>()?[0])?),
                Err(_) => return Ok(false),
            },
        };
        instruction.finish()?;
        self.builder.push_control(control);
        if let Some(label) = after_call {
            self.builder.program.bind(label);
            self.places.push(label);
        }
        Ok(true)
    }

    /// The machine has no jump to an address, so all go through one chain of tests. That changes SCC, as a call may.
    fn jump_to(&mut self, address: &str) -> Decoded<Instr> {
        let builder = &mut self.builder;
        builder.push(Op::compute(builder.hidden_scalar("jump target"), Opcode::Mov, 64, &[builder.read(address, 64)?]));
        Ok(Instr::Branch(Condition::Always, *self.dispatch.get_or_insert_with(|| builder.program.label("jump"))))
    }

    /// Decodes an instruction that reaches into the hardware's state, or gives `false`.
    fn special(&mut self, instruction: &Instruction<'a>) -> Decoded<bool> {
        let builder = &mut self.builder;
        match (instruction.mnemonic, &instruction.operands[..]) {
            ("s_getpc_b64", &[pair]) => {
                let pair = builder.range(pair, 2)?;
                self.symbols.relative(builder, pair, &mut self.rest)?;
            }
            ("s_mov_b32", &[dest, literal]) => return self.symbols.absolute(builder, dest, literal),
            // LLVM also traps where a function uses LDS variables that no kernel gives it.
            ("s_trap", ["2"]) if builder.segments.knows_lds => {
                builder.wake_a_lane();
                builder.stream.push(OpKind::Assume(0.into()));
            }
            ("s_movrels_b32" | "v_movrels_b32", &[dest, source]) => {
                indexed_move(builder, [dest, source], Indexed::Source, 32)?;
            }
            ("s_movreld_b32" | "v_movreld_b32", &[dest, source]) => {
                indexed_move(builder, [dest, source], Indexed::Dest, 32)?;
            }
            ("s_memtime" | "s_memrealtime", &[dest]) => builder.set(builder.range(dest, 2)?, lift::opaque(builder, 64)),
            ("s_sendmsg_rtn_b64", &[dest, "sendmsg(MSG_RTN_GET_REALTIME)"]) => {
                builder.set(builder.range(dest, 2)?, lift::opaque(builder, 64));
            }
            ("s_getreg_b32", &[dest, source]) if source.starts_with("hwreg(HW_REG_SHADER_CYCLES") => {
                builder.set(builder.range(dest, 1)?, lift::opaque(builder, 32));
            }
            ("s_set_gpr_idx_on", &[index, mode]) => self.moves_in_index_mode(index, mode)?,
            // The top three bits of MODE are the branch stack's pointer.
            ("s_getreg_b32", &[dest, source])
                if builder.target.generation == 9 && source.replace(' ', "") == "hwreg(HW_REG_MODE,29,3)" =>
            {
                let (dest, depth) = (builder.range(dest, 1)?, builder.warp_temporary());
                builder.push_control(Instr::SaveDepth(depth));
                builder.set(dest, Operand::Warp(depth));
            }
            // Scratch memory needs no base here.
            ("s_setreg_b32", ["hwreg(HW_REG_FLAT_SCR_LO)" | "hwreg(HW_REG_FLAT_SCR_HI)", _]) => {}
            ("s_setreg_imm32_b32", &["hwreg(HW_REG_MODE, 4, 2)", mode]) => set_denormal_modes(builder, mode, 1)?,
            ("s_denorm_mode", &[modes]) => set_denormal_modes(builder, modes, 2)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// gfx9 indexes registers in a mode, which LLVM ends again after a few moves.
    fn moves_in_index_mode(&mut self, index: &str, mode: &str) -> Decoded<()> {
        let indexed = match inside(mode, "gpr_idx") {
            Some("SRC0") => Indexed::Source,
            Some("DST") => Indexed::Dest,
            _ => return unknown_operand(mode),
        };
        let builder = &mut self.builder;
        let index = builder.op(Opcode::Mov, 8, [builder.read(index, 32)?]);
        builder
            .set(Range::scalar(M0, 1), builder.word(Opcode::Or, index, builder.word(Opcode::Shl, Operand::Undef, 8)));
        let mut rest = self.rest;
        while let Some(line) = rest.split_off_first() {
            let instruction = Instruction::parse(line.text);
            match instruction.mnemonic {
                "s_set_gpr_idx_off" => {
                    self.rest = rest;
                    return Ok(());
                }
                "v_mov_b32" if !instruction.is_sdwa && !instruction.is_dpp => {
                    builder.begin_instruction(Line::new(line.number), Unit::Vector);
                    indexed_move(builder, instruction.exactly()?, indexed, 8)?;
                    instruction.finish()?;
                }
                _ if is_without_effect(line.text) => {}
                _ => break,
            }
        }
        Err("anything but moves after `s_set_gpr_idx_on`".into())
    }
}

/// Sets the mode of floats, and if `count` is 2 that of doubles, from two bits each.
fn set_denormal_modes(builder: &Builder, modes: &str, count: usize) -> Decoded<()> {
    for (position, &register) in builder.keeps_subnormals[..count].iter().enumerate() {
        let keeps = integer(modes).and_then(|bits| keeps_subnormals(bits >> (2 * position) & 3));
        let (Some(keeps), Operand::Warp(register)) = (keeps, register) else { return unknown_operand(modes) };
        builder.push(Op::mov(Dest::Warp(register), u64::from(keeps)));
    }
    Ok(())
}

/// A branch past the reach of `s_branch` adds its distance to the pc in `pair`, and jumps there. Gives the label that
/// the `lines` after `s_getpc_b64 pair` jump to, and the lines that follow the jump.
fn long_branch_target<'a>(pair: Range, mut lines: &'a [Source<'a>]) -> Option<(&'a str, &'a [Source<'a>])> {
    let pc = lines.split_off_first()?.text.strip_suffix(':')?;
    let [(low, _), (high, _)] = additions(pair, &mut lines)?;
    let target =
        |distance: &'a str, part| distance.strip_prefix('(')?.strip_suffix(part)?.strip_suffix(pc)?.strip_suffix('-');
    let (low, high) = (target(low, ")&4294967295")?, target(high, ")>>32")?);
    while is_filler(pair, lines.first()?) {
        lines.split_off_first();
    }
    let (word, address) = first_word(lines.split_off_first()?.text);
    (word == "s_setpc_b64" && Range::parse(address) == Some(pair) && low == high).then_some((low, lines))
}
