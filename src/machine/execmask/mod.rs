//! `execmask`: AMD's GPUs, from the CDNA3 and CDNA4 manuals.
//!
//! There is one pc. Vector operations act on the lanes of EXEC, and scalar ones run even when EXEC is
//! 0. EXEC, VCC and saved masks are ordinary warp registers: the machine remembers nothing, so a lost
//! restore silently loses lanes. FORK and JOIN add a stack of six (pc, mask) entries.

mod exited;
mod instr;
mod lower;

use smallvec::SmallVec;

pub(super) use exited::Exited;
pub use instr::{Condition, EXEC, Instr, Logic, SCC, VCC};
pub(super) use lower::add_scalar;

use super::text::Readable;
use super::{Fetched, Group, Machine, Options, Pc, Program, Status, Step, Unsupported};
use crate::kernel::{Dest, Kernel, Op, OpKind, Opcode, Operand, WarpReg};
use crate::warp::{Domain, Mask, Trap, Trapped, missing_at_sync};

pub struct Execmask;

const BRANCH_STACK_ENTRIES: usize = 6;
/// An operand past an operation's arity.
const NONE: Operand = Operand::Imm(0);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    /// `None` after `s_endpgm`.
    pc: Option<Pc>,
    forks: SmallVec<[(Pc, Mask); BRANCH_STACK_ENTRIES]>,
    /// The lanes that wait at a sync, and those that they wait for.
    stuck: Option<(Mask, Mask)>,
}

impl Program<Instr> {
    /// Gives a new program its EXEC, VCC and SCC.
    pub(crate) fn with_fixed_registers(mut self) -> Self {
        self.code.warp_registers = Instr::FIXED_REGISTERS.iter().map(|&name| name.into()).collect();
        self.code.mask_register = Some(EXEC);
        self
    }
}

#[inline]
fn scalar(dest: WarpReg, opcode: Opcode, a: Operand, b: Operand) -> Op {
    OpKind::Compute { dest: Dest::Warp(dest), opcode, width: 64, args: [a, b, NONE] }.into()
}

#[inline]
fn set_scc(from: WarpReg) -> Op {
    scalar(SCC, Opcode::Ne, Operand::Warp(from), Operand::Imm(0))
}

fn set_exec(lanes: Mask, domain: &mut dyn Domain) {
    domain.assign(Dest::Warp(EXEC), Some(lanes.0), Mask::NONE);
}

impl State {
    /// Gives the next pc.
    #[inline(always)]
    fn control(
        &mut self,
        program: &Program<Instr>,
        instr: Instr,
        pc: Pc,
        active: Mask,
        domain: &mut dyn Domain,
    ) -> Trapped<Option<Pc>> {
        let exec = Operand::Warp(EXEC);
        match instr {
            Instr::Logic(logic, dest, a, b) => {
                domain.run(&[scalar(dest, logic.opcode(), a, b), set_scc(dest)], Mask::NONE)?
            }
            Instr::Mov(dest, source) => domain.run(&[scalar(dest, Opcode::Mov, source, NONE)], Mask::NONE)?,
            Instr::Saveexec(logic, dest, source) => {
                // SCC holds the new mask for a moment, since the source may be the destination.
                let new = scalar(SCC, logic.opcode(), source, exec);
                let (save, set) =
                    (scalar(dest, Opcode::Mov, exec, NONE), scalar(EXEC, Opcode::Mov, Operand::Warp(SCC), NONE));
                domain.run(&[new, save, set, set_scc(EXEC)], Mask::NONE)?;
            }
            Instr::Branch(condition, target) => {
                let holds = match condition.test() {
                    Some((reg, if_set)) => domain.test(Operand::Warp(reg), Mask::lane(0))?.any() == if_set,
                    None => true,
                };
                if holds {
                    return Ok(Some(program.pc(target)));
                }
            }
            Instr::SaveDepth(dest) => domain.assign(Dest::Warp(dest), Some(self.forks.len() as u64), Mask::NONE),
            Instr::Fork(mask, target) => {
                let pass = (program.pc(target), domain.test(Operand::Pred(mask), active)?);
                let fail = (pc + 1, active - pass.1);
                if fail.1.is_empty() || pass.1.is_empty() {
                    return Ok(Some(if fail.1.is_empty() { pass.0 } else { fail.0 }));
                }
                if self.forks.len() == BRANCH_STACK_ENTRIES {
                    return Err(Trap::fault(active, "FORK needs a seventh entry on the branch stack"));
                }
                // The order is no open choice: the stack's size depends on it.
                let (first, second) = if pass.1.count() <= fail.1.count() { (pass, fail) } else { (fail, pass) };
                self.forks.push(second);
                set_exec(first.1, domain);
                return Ok(Some(first.0));
            }
            Instr::Join(depth) => {
                if domain.read(depth, 0)? != self.forks.len() as u64 {
                    let (pc, lanes) =
                        self.forks.pop().ok_or_else(|| Trap::fault(active, "JOIN pops an empty branch stack"))?;
                    set_exec(lanes, domain);
                    return Ok(Some(pc));
                }
            }
            Instr::Endpgm => return Ok(None),
        }
        Ok(Some(pc + 1))
    }
}

impl Machine for Execmask {
    const NAME: &'static str = "execmask";
    type Control = Instr;
    type State = State;

    fn lower(kernel: &Kernel, options: &Options) -> Result<Program<Instr>, Unsupported> {
        lower::lower(kernel, options)
    }

    fn start(_: &Program<Instr>, domain: &mut dyn Domain) -> State {
        set_exec(domain.lanes(), domain);
        State { pc: Some(Pc::new(0)), forks: SmallVec::new(), stuck: None }
    }

    #[inline(always)]
    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        let Some(pc) = state.pc else { return Ok(Step::Finished) };
        let here = |trap: Box<Trap>| trap.at(program.instructions.get(pc).map(|at| at.line).unwrap_or_default());
        let wave = domain.lanes() | Mask::first(program.code.interface.launch.wave);
        let active = domain.test(Operand::Pred(EXEC), wave).map_err(here)?;
        let (fetched, lanes) = program.fetch(pc, active, domain)?;
        state.pc = match fetched {
            Fetched::Data => Some(pc + 1),
            Fetched::Sync(mask) => {
                // The machine does not know who has finished: the program takes those lanes out of the mask.
                let missing = missing_at_sync(mask, lanes, domain.lanes(), domain).map_err(here)?;
                if missing.any() {
                    state.stuck = Some((lanes, missing));
                    return Ok(Step::Stuck);
                }
                Some(pc + 1)
            }
            Fetched::Control(_) if lanes != active => {
                return Err(here(Trap::fault(active - lanes, "a scalar instruction has a guard")));
            }
            Fetched::Control(&instr) => state.control(program, instr, pc, active, domain).map_err(here)?,
        };
        Ok(Step::Issued(pc, lanes))
    }

    fn numbers_if_symmetric(program: &Program<Instr>) -> Option<Vec<WarpReg>> {
        let depths =
            program.controls().filter_map(|instr| if let Instr::SaveDepth(reg) = *instr { Some(reg) } else { None });
        let numbers: Vec<WarpReg> = depths.chain([SCC]).collect();
        let is_number = |operand| matches!(operand, Operand::Warp(reg) if numbers.contains(&reg));
        let is_mask = |operand| matches!(operand, Operand::Warp(_) | Operand::Imm(0)) && !is_number(operand);
        let is_alike = |instr: &Instr| match *instr {
            Instr::Logic(_, dest, a, b) => [Operand::Warp(dest), a, b].into_iter().all(is_mask),
            Instr::Mov(dest, source) | Instr::Saveexec(_, dest, source) => {
                is_mask(Operand::Warp(dest)) && is_mask(source)
            }
            Instr::Fork(mask, _) => is_mask(Operand::Warp(mask)),
            Instr::Join(depth) => is_number(depth) || matches!(depth, Operand::Imm(_)),
            Instr::SaveDepth(dest) => dest != EXEC,
            Instr::Branch(..) | Instr::Endpgm => true,
        };
        program.controls().all(is_alike).then_some(numbers)
    }

    fn each_mask(state: &mut State, visit: &mut dyn FnMut(&mut Mask)) {
        state.forks.iter_mut().for_each(|(_, lanes)| visit(lanes));
        state.stuck.iter_mut().flat_map(|(lanes, missing)| [lanes, missing]).for_each(visit);
    }

    fn groups(_: &Program<Instr>, state: &State) -> Vec<Group> {
        let stuck = state.pc.zip(state.stuck).map(|(pc, (lanes, missing))| Group {
            pc,
            lanes,
            status: Status::WaitingFor(missing),
        });
        stuck
            .into_iter()
            .chain(state.forks.iter().rev().map(|&(pc, lanes)| Group { pc, lanes, status: Status::Ready }))
            .collect()
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        let row = |&(pc, lanes): &(Pc, Mask)| {
            ("fork".into(), format!("{} at {}", program.digits(lanes), program.code.place(pc)))
        };
        state.forks.iter().rev().map(row).collect()
    }
}
