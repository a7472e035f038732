//! `forkjoin`: AMD's branch stack, from the CDNA3 and CDNA4 manuals.
//!
//! The hardware is that of `execmask`, and so are the instructions and the step. Only the lowering
//! differs: it keeps the kernel's graph as it is, and steers with `s_cbranch_i_fork` and
//! `s_cbranch_join`. The smaller side of a fork runs first, so each entry on the stack at least halves
//! the running lanes, and 64 lanes never need more than the six that there are.

mod lower;

use super::execmask::{Execmask, Instr, State};
use super::{Group, Machine, Options, Program, Step, Unsupported};
use crate::kernel::{Kernel, WarpReg};
use crate::warp::{Domain, Mask, Trapped};

pub struct Forkjoin;

impl Machine for Forkjoin {
    const NAME: &'static str = "forkjoin";
    type Control = Instr;
    type State = State;

    fn lower(kernel: &Kernel, _: &Options) -> Result<Program<Instr>, Unsupported> {
        lower::lower(kernel)
    }

    fn start(program: &Program<Instr>, domain: &mut dyn Domain) -> State {
        Execmask::start(program, domain)
    }

    fn step(program: &Program<Instr>, state: &mut State, domain: &mut dyn Domain) -> Trapped<Step> {
        Execmask::step(program, state, domain)
    }

    fn numbers_if_symmetric(program: &Program<Instr>) -> Option<Vec<WarpReg>> {
        Execmask::numbers_if_symmetric(program)
    }

    fn each_mask(state: &mut State, visit: &mut dyn FnMut(&mut Mask)) {
        Execmask::each_mask(state, visit);
    }

    fn groups(program: &Program<Instr>, state: &State) -> Vec<Group> {
        Execmask::groups(program, state)
    }

    fn describe(program: &Program<Instr>, state: &State) -> Vec<(String, String)> {
        Execmask::describe(program, state)
    }
}
