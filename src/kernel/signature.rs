//! How a source function is called. A listing names no types, so its reader needs these to find the arguments.

use super::{BufferId, Name, Operand};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub convention: Convention,
    /// The parts of parameter N are the arguments whose `parameter` is N, in order.
    pub parameters: Vec<Passing>,
    pub result: Passing,
    /// The buffer that holds each lane's result, and the bytes of one part's slot.
    pub result_slots: Option<(BufferId, usize)>,
    /// Whether the caller has floats, and whether doubles, keep their subnormals. `None` if only on one side of an
    /// operation.
    pub keeps_subnormals: Option<[bool; 2]>,
    /// AMD's rule for signalling NaNs, if the function chooses one.
    pub is_ieee_mode: Option<bool>,
    /// The functions that it calls and that are only declared, where a listing's reader can stand in for them.
    pub callees: Vec<Foreign>,
}

/// A declared function that takes and gives only numbers, by the C calling convention.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Foreign {
    pub name: Name,
    /// What stands for it in a lane's list of calls, and in the hash of its result.
    pub number: u64,
    pub parameters: Vec<Passing>,
    pub result: Passing,
    pub answers: Answers,
}

/// Where a declared function's results come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Answers {
    /// It may write memory. So each call is listed in `calls`, and gets the next words of `results`.
    Listed { calls: BufferId, results: Option<BufferId> },
    /// It may be moved, merged or dropped. So its result is a hash of its arguments and this input.
    Hashed { seed: Operand },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Convention {
    Kernel,
    /// An ordinary function.
    Function,
    /// AMD's `amdgpu_gfx`, which shaders call.
    GraphicsFunction,
    /// An AMD shader that gets all of its arguments.
    Shader,
    /// AMD's `amdgpu_ps`. Of its first 16 arguments in vector registers, it gets those that it is said to want.
    PixelShader {
        wanted: u16,
    },
    Other,
}

impl Convention {
    pub fn is_shader(self) -> bool {
        matches!(self, Convention::Shader | Convention::PixelShader { .. })
    }
}

/// One parameter, or the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Passing {
    pub parts: Vec<Part>,
    /// LLVM's `inreg`.
    pub is_in_scalar_registers: bool,
    /// Whether a narrow value fills its register with its sign, or with zeros. `None` leaves the rest undefined.
    pub extends_sign: Option<bool>,
    /// For a pointer that stands for the memory behind it, as under `byval` and `byref`: the size of that.
    pub copied_bytes: Option<u64>,
}

/// One scalar of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Part {
    /// Where it lies when the value is in memory.
    pub bit_offset: u64,
    pub width: u8,
    pub is_float: bool,
    pub is_pointer: bool,
    /// Its index, if it is an element of a vector.
    pub element: Option<u32>,
}
