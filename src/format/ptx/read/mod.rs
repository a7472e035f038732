//! Reads a PTX function as a kernel, and inline PTX as a part of one.
//!
//! - Each instruction becomes a few data operations. A rule takes the modifiers and operands that it understands, and
//!   whatever is left over makes the instruction unsupported, which costs the verdict only if a lane gets there.
//! - A guard is a branch around its instruction, and a call is inlined.
//! - An address in shared memory has 32 bits, as on the hardware. All others are the warp's own pointers.
//!
//! What it can miss: an access that names the wrong state space but has the right address, a missing fence, and a
//! missing wait for an asynchronous copy, which is done at once.

mod addresses;
mod arrivals;
mod calls;
mod compare;
mod convert;
mod floats;
mod function;
mod inline;
mod integers;
mod lanes;
mod lex;
mod lifter;
mod matrices;
mod memory;
mod operands;
mod parameters;
mod runtime;
mod signature;
mod statements;
mod surfaces;
mod syntax;
mod table;
mod textures;
mod types;
mod variables;

pub use function::new_freedom;
pub use inline::{Inline, read_inline};
pub use lifter::Reading;
pub use syntax::{Module, is_module};
