//! What a reader hands to the checker: a kernel, and all that its language says beyond the kernel's own meaning.
//!
//! A compiler's output in a source language is a `Source` too. Its interface starts with the buffers and
//! arguments of the input's, under the same ids, so that one address means one place on both sides.

use rustc_hash::FxHashMap;

use super::{Buffer, BufferId, Kernel, Name, Reg, Space};

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub kernel: Kernel,
    /// Whether its interface is an input that its author chose, and not a guess.
    pub is_declared: bool,
    /// Whether it is a plain function that knows nothing of lanes, so that each input can be one lane.
    pub is_solitary: bool,
    /// Whether it calls code that we cannot see, and that may hold barriers or tell threads apart.
    pub has_unseen_calls: bool,
    /// Whether a back end made it, so that its private and shared memory are its own.
    pub is_compiled: bool,
    /// Whether it is a shader. Then any data race is undefined behaviour, so a tool may not add even a racing load.
    pub is_shader: bool,
    pub observed: Observed,
    pub open: Open,
    /// Why a difference from another source proves nothing, if so.
    pub excuse: Option<String>,
    /// For an output: what it changed that no run can judge, so that holding on every input proves nothing.
    pub unchecked: Option<String>,
    /// Whether its language lets a compiler assume that every loop ends.
    pub must_progress: bool,
}

/// A kernel that means exactly what it says, on the input that it declares.
impl From<Kernel> for Source {
    fn from(kernel: Kernel) -> Source {
        Source {
            kernel,
            is_declared: true,
            is_solitary: false,
            has_unseen_calls: false,
            is_compiled: false,
            is_shader: false,
            observed: Observed::default(),
            open: Open::default(),
            excuse: None,
            unchecked: None,
            must_progress: true,
        }
    }
}

impl Source {
    /// Takes on the buffers and arguments that only `output` has, so that inputs give those too, and so that its
    /// calls and its stores to them count.
    pub fn adopt(&mut self, output: &Source) {
        let (own, theirs) = (&mut self.kernel.interface, &output.kernel.interface);
        own.launch.grid = theirs.launch.grid;
        own.arguments.extend(theirs.arguments.iter().skip(own.arguments.len()).cloned());
        for (id, buffer) in theirs.buffers.iter_enumerated().skip(own.buffers.len()) {
            // A global that the output has made for itself is no part of the result.
            let is_calls = output.observed.calls.as_ref().is_some_and(|calls| calls.buffer == id);
            let space = if buffer.space == Space::Global && !is_calls { Space::Constant } else { buffer.space };
            own.buffers.push(Buffer { space, ..buffer.clone() });
        }
    }
}

/// The buffers that stand for a function's result and its calls, so that a report can speak of those.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observed {
    pub result: Option<Returned>,
    pub calls: Option<Calls>,
}

/// Holds each lane's result, one slot a scalar.
#[derive(Clone, Debug, PartialEq)]
pub struct Returned {
    pub buffer: BufferId,
    pub slot_bytes: usize,
    /// The width of each scalar, and whether it is a float.
    pub parts: Vec<(u8, bool)>,
}

/// Holds each lane's calls to functions that are only declared, in [`Calls::SLOTS`] slots of 64 bits a lane.
#[derive(Clone, Debug, PartialEq)]
pub struct Calls {
    pub buffer: BufferId,
    /// A call's first slot is one more than its callee's place here.
    pub callees: Vec<Callee>,
}

impl Calls {
    pub const SLOTS: u64 = 256;
}

/// A declared function, and the slots that follow the first in a call to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Callee {
    pub name: Name,
    /// One for each scalar argument.
    pub arguments: usize,
    /// Then those that sum up the memory that it can see.
    pub digests: usize,
}

/// The results that a compiler may change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Open {
    /// Whether a NaN that arithmetic makes may have any sign and payload.
    pub any_nan: bool,
    /// By the register that takes the result. Only one operation writes such a register.
    pub results: FxHashMap<Reg, Freedom>,
}

/// How a compiler may change one operation's result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freedom {
    pub rounding: Rounding,
    /// The sign of a zero, in an operand or the result, does not count.
    pub zero_sign: bool,
    /// A subnormal operand or result may become zero.
    pub flushes: bool,
    /// A `mov` of a pointer that becomes a number. If that points to a private buffer, it may be any.
    pub address: bool,
    /// `fmin` or `fmax`: of two zeros either may win, and a signalling NaN may or may not be ignored.
    pub lax_order: bool,
    /// The source's format, where the operation is done in a wider one.
    pub narrow: Option<super::FloatFormat>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rounding {
    #[default]
    Exact,
    /// It may be fused with its neighbours, or be split if it is an `fma`.
    Contracted,
    /// It may be off by a few units in the last place, even where the exact result is a float.
    Approximate,
    /// It may be rewritten by the laws of real numbers.
    Reordered,
}

/// What an `assume` stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Premise {
    /// A promise of the code, whose breach is undefined behaviour. The text says what has happened then, as in
    /// "an access is not aligned to 16 bytes".
    Promise(Name),
    /// A limit of the model. A run that passes it shows nothing, and the text says why.
    Limit(Name),
    /// Code whose effect is not modelled. A run that gets there may hide anything, whatever other runs show.
    Unmodelled(Name),
}
