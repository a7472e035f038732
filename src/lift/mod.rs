//! What the readers of all formats share, so that a rule is written once.
//!
//! A reader turns each instruction of its language into a few data operations. [`Build`] is how it writes them, and
//! [`Floats`], [`Rounding`] and [`Bits`] are formulas that any builder gets for free. Readers of sources write a [`Code`]. Readers of
//! listings keep their registers in a [`Stream`], and tie their parameters to a source's arguments with [`bind`].

mod arrivals;
mod backoff;
mod bindings;
mod bits;
mod build;
pub mod callees;
mod code;
mod fields;
mod floats;
mod globals;
mod mangling;
mod matrices;
mod meetings;
mod opaque;
mod parameters;
mod printing;
mod resources;
mod rounding;
mod stream;
mod surfaces;
#[cfg(test)]
mod tests;

pub use arrivals::ArrivalBarrier;
pub use backoff::skip_backoff;
pub use bindings::{Binding, Layout};
pub use bits::{Bits, Shuffle, offset_bits};
pub use build::{Build, Effect};
pub use code::{Code, Place};
pub use fields::Fields;
pub use floats::{Floats, classes, conversions, float, float_bits, working_format};
pub use globals::{
    Object, add_buffer, global_named, grid_workspace, has_dynamic_shared_memory, own_buffer, place_global, segment,
};
pub use mangling::{Kind as ParameterKind, parameter_kinds};
pub use matrices::matrix_word;
pub use opaque::{Fetch, TEXEL_EXCUSE, opaque};
pub use parameters::{
    Declared, Parameter, Passed, Piece, bind, guess_interface, own_parameters, parameters, read_pieces,
    share_parameters,
};
pub use printing::Printer;
pub use resources::{RESOURCES, Resource, SCRATCH_DESCRIPTOR};
pub use rounding::{Direction, Rounding};
pub use stream::{Storage, Stream, Unit};
pub use surfaces::{SURFACE_LIMIT, Surfaces};
