//! Other people's formats, read into kernels and machine programs or written from them.

pub mod amdgcn;
pub mod dot;
pub mod llvm;
pub mod load;
pub mod promela;
pub mod ptx;
pub mod sass;
