//! What a machine has to say about itself.

use std::fmt::Debug;
use std::hash::Hash;

use super::{Label, Options, Pc, Program, Unsupported};
use crate::kernel::{Kernel, Operand, WarpReg};
use crate::warp::{Domain, Mask, Trapped};

/// A SIMT machine: a lowering, a small state and a step function.
pub trait Machine: 'static {
    /// The name that results carry.
    const NAME: &'static str;

    /// Whether a warp has one stream of instructions. Those are then ordered, so that its lanes race only within one
    /// store, and any lanes that reach a barrier of the block arrive there for all.
    #[doc(hidden)]
    const IS_LOCKSTEP: bool = true;

    /// Its control instructions. Data operations are the same on every machine.
    type Control: Control;

    /// All of its state but registers and memory. States that behave alike should be equal, since a
    /// hang is proved by a state that comes back.
    type State: Clone + Eq + Hash;

    /// Translates a kernel. Registers start undefined on a machine: [`Program::prepare`] gives a
    /// kernel that sets its own to zero.
    fn lower(kernel: &Kernel, options: &Options) -> Result<Program<Self::Control>, Unsupported>;

    /// The state in which all lanes are at the first instruction.
    fn start(program: &Program<Self::Control>, domain: &mut dyn Domain) -> Self::State;

    /// Issues one instruction, or says why it cannot.
    fn step(program: &Program<Self::Control>, state: &mut Self::State, domain: &mut dyn Domain) -> Trapped<Step>;

    /// A promise that lets a proof try fewer orders of lanes: the control instructions of `program` treat
    /// all lanes alike, [`Machine::each_mask`] finds every lane in the state, and those instructions use
    /// each warp register as a mask, but for the ones given here. `None` promises nothing.
    fn numbers_if_symmetric(_program: &Program<Self::Control>) -> Option<Vec<WarpReg>> {
        None
    }

    /// Shows `visit` every mask in the state, in an order that does not depend on their lanes.
    fn each_mask(_state: &mut Self::State, _visit: &mut dyn FnMut(&mut Mask)) {}

    /// Where the lanes are, as far as the state says. Reports use it to explain a hang.
    fn groups(_program: &Program<Self::Control>, _state: &Self::State) -> Vec<Group> {
        Vec::new()
    }

    /// The state as titled rows, for reports.
    fn describe(_program: &Program<Self::Control>, _state: &Self::State) -> Vec<(String, String)> {
        Vec::new()
    }
}

/// A control instruction.
pub trait Control: Clone + Debug + PartialEq + Send + Sync + 'static {
    /// Its mnemonic and its operands, for listings.
    fn spell(&self) -> (&'static str, Vec<Field>);

    /// How many of those operands, from the first on, it writes without reading them. This is only a
    /// hint, which lets a proof forget dead registers.
    fn overwrites(&self) -> usize {
        0
    }
}

/// An operand of a control instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Field {
    /// A place in the program.
    Label(Label),
    /// A register or a literal.
    Operand(Operand),
    /// A convergence barrier register.
    Barrier(u16),
}

/// What one step did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// The instruction at this pc was issued for these lanes.
    Issued(Pc, Mask),
    /// The program has ended.
    Finished,
    /// Lanes are left, and none can ever move.
    Stuck,
}

/// Lanes that share a pc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// Their next instruction, or the one at which they wait.
    pub pc: Pc,
    /// The lanes.
    pub lanes: Mask,
    /// What they are doing.
    pub status: Status,
}

/// What a group of lanes is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It issues next.
    Running,
    /// It could run, but the machine prefers another.
    Ready,
    /// It cannot go on before these lanes arrive.
    WaitingFor(Mask),
}
