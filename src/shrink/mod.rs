//! Reduces a failing kernel, and writes the file that keeps the result.

mod kernel;
mod manners;
mod reproducer;
pub mod text;

#[cfg(feature = "proptest")]
pub use kernel::Shrinker;
pub use kernel::shrink;
pub use manners::Manners;
pub use reproducer::{commented, is_reproducer, reproducer};
