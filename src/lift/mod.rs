//! What the readers of all formats share, so that a rule is written once.
//!
//! A reader turns each instruction of its language into a few data operations. [`Build`] is how it writes them, and
//! [`Floats`], [`Rounding`] and [`Bits`] are formulas that any builder gets for free. Readers of listings keep their registers in a
//! [`Stream`], and tie their parameters to a source's arguments with [`bind`].

mod bits;
mod build;
mod floats;
mod globals;
mod mangling;
mod parameters;
mod rounding;
mod stream;
#[cfg(test)]
mod tests;

pub use bits::{Bits, Shuffle, offset_bits};
pub use build::Build;
pub use floats::{Floats, classes, float, float_bits};
pub use globals::{Object, add_buffer, global_named, has_dynamic_shared_memory, place_global, segment};
pub use parameters::{Declared, Parameter, Passed, Piece, bind, guess_interface, own_parameters, parameters};
pub use rounding::{Direction, Rounding};
pub use stream::{Storage, Stream, Unit};
