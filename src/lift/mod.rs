//! What the readers of all formats share, so that a rule is written once.
//!
//! A reader turns each instruction of its language into a few data operations. [`Build`] is how it writes them, and
//! [`Floats`] and [`Bits`] are formulas that any builder gets for free. Readers of listings keep their registers in a
//! [`Stream`], and tie their parameters to a source's arguments with [`bind`].

mod bits;
mod build;
mod floats;
mod parameters;
mod stream;

pub use bits::{Bits, Shuffle};
pub use build::Build;
pub use floats::{Floats, classes, float_bits};
pub use parameters::{Declared, Parameter, Passed, Piece, bind, guess_interface, parameters};
pub use stream::{Storage, Stream, Unit};
