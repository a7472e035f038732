//! What control flow may ask of data.

use super::Mask;
use crate::kernel::{Dest, Line, Op, Operand, Verdict};

/// The result of anything that can end an execution early.
pub type Trapped<T> = Result<T, Box<Trap>>;

/// Why an execution cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trap {
    /// `Uninitialized`, `Fault`, `Mismatch` or `Unknown`.
    pub verdict: Verdict,
    /// The lanes concerned.
    pub lanes: Mask,
    /// What happened, as the end of a sentence.
    pub message: String,
    /// The line at fault, if known.
    pub line: Line,
    /// The value that was undefined, if one was.
    pub undefined: Option<Operand>,
    /// The condition of the `assume` that failed, if one did.
    pub(crate) assumed: Option<Operand>,
    /// Whether an access was out of bounds.
    pub(crate) is_overrun: bool,
    /// Whether it met code or a value that is not modelled, and not a mere bound.
    pub(crate) is_unmodelled: bool,
}

impl Trap {
    /// A trap that gives `verdict`.
    #[cold]
    pub fn new(verdict: Verdict, lanes: Mask, message: impl Into<String>) -> Box<Trap> {
        Box::new(Trap {
            verdict,
            lanes,
            message: message.into(),
            line: Line::default(),
            undefined: None,
            assumed: None,
            is_overrun: false,
            is_unmodelled: false,
        })
    }

    /// A rule of the machine or the kernel is broken.
    pub fn fault(lanes: Mask, message: impl Into<String>) -> Box<Trap> {
        Trap::new(Verdict::Fault, lanes, message)
    }

    /// An undefined bit of `operand` decides `what`.
    #[cold]
    pub(crate) fn undefined(operand: Operand, lanes: Mask, what: &str) -> Box<Trap> {
        let mut trap = Trap::new(Verdict::Uninitialized, lanes, format!("decides {what}"));
        trap.undefined = Some(operand);
        trap
    }

    /// Puts the trap at `line`, unless it has a line already.
    pub(crate) fn at(mut self: Box<Trap>, line: Line) -> Box<Trap> {
        if self.line.number().is_none() {
            self.line = line;
        }
        self
    }
}

/// The registers and memory under a machine, and the choices that its rules leave open.
///
/// A machine's step holds only concrete pcs and masks, and gets all else from here. The same step
/// therefore runs on concrete values, on free conditions and on solver terms.
pub trait Domain {
    /// All lanes of the warp.
    fn lanes(&self) -> Mask;

    /// Runs a straight stretch of operations, none of them a sync, in the `active` lanes.
    fn run(&mut self, ops: &[Op], active: Mask) -> Trapped<()>;

    /// The `active` lanes in which `condition` is not zero.
    fn test(&mut self, condition: Operand, active: Mask) -> Trapped<Mask>;

    /// The `active` lanes in which the low `width` bits of `value` equal `case`.
    fn equals(&mut self, value: Operand, width: u8, case: u64, active: Mask) -> Trapped<Mask>;

    /// A mask or a return address, as `lane` holds it.
    fn read(&mut self, value: Operand, lane: u32) -> Trapped<u64>;

    /// The low `width` bits of `value` in `lane`, if they are a plain number that costs nothing to look at. This is
    /// only a short cut past calls to [`Domain::equals`].
    fn peek(&self, _value: Operand, _width: u8, _lane: u32) -> Option<u64> {
        None
    }

    /// Sets `dest` in the `active` lanes. `None` makes it undefined.
    fn assign(&mut self, dest: Dest, value: Option<u64>, active: Mask);

    /// Whether the taken side of a divergent branch runs first. `by_rule` is the machine's own order.
    fn taken_first(&mut self, by_rule: bool) -> bool;

    /// Says that `lanes` have met at a warp sync, which orders their accesses.
    #[doc(hidden)]
    fn synchronize(&mut self, _lanes: Mask) {}

    /// Says that every live lane has come to a barrier of the block, where lanes come one by one.
    #[doc(hidden)]
    fn gather(&mut self) {}
}
