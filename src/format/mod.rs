//! Other people's languages: readers that give sources and programs, and writers that print kernels.

pub mod amdgcn;
mod comments;
pub mod dot;
mod file;
pub mod llvm;
mod pairs;
pub mod promela;
pub mod ptx;
mod reading;
mod recognize;
pub mod sass;
pub mod shader;
mod source_lines;
mod spirv;

pub use comments::without_comment;
pub use file::File;
pub use llvm::Refused;
pub use pairs::Pairs;
pub use reading::{Refusal, Use};
pub use recognize::{Format, text_of};
pub use source_lines::SourceLines;
pub use spirv::is_spirv;
