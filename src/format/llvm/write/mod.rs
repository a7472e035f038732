//! Writes kernels as LLVM IR in SSA form.
//!
//! The IR means exactly what the kernel means: shift amounts are masked, and each NaN that arithmetic
//! makes is replaced by the positive quiet one. A register that only ever holds 0 or 1
//! becomes an `i1`, since back ends treat those apart. LLVM 14 needs `-opaque-pointers` to read the result.

mod blocks;
mod compute;
mod function;
mod operations;
mod routines;
mod ssa;
mod tokens;
mod vectors;

use std::collections::BTreeSet;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::kernel::{Kernel, Space};
pub use crate::lift::{Parameter, parameters};
use crate::transform::Unsupported;
pub use tokens::needs_tokens;

/// Whose intrinsics, address spaces and calling convention the IR uses.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Target {
    #[default]
    Amdgcn,
    Nvptx,
    /// No triple; the lane's number and warp operations are calls to declared functions
    None,
}

impl Target {
    /// What follows `ptr` in the type of a pointer into `space`.
    fn address_space(self, space: Space) -> &'static str {
        match (self, space) {
            (Target::None, _) | (Target::Nvptx, Space::Private) => "",
            (_, Space::Shared) => " addrspace(3)",
            (_, Space::Private) => " addrspace(5)",
            _ => " addrspace(1)",
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub target: Target,
    /// Whether subroutines stay functions, unless lanes meet in them. They are inlined otherwise.
    pub keeps_calls: bool,
    /// Whether convergence tokens say which trips of a cycle meet. LLVM has them from 17 on.
    pub has_tokens: bool,
}

/// What every release of LLVM reads, with one function for each kernel.
impl From<Target> for Dialect {
    fn from(target: Target) -> Dialect {
        Dialect { target, ..Dialect::default() }
    }
}

/// One module with a function of the given name for each kernel. The names have to differ.
pub fn write_module<'a>(
    kernels: impl IntoIterator<Item = (&'a str, &'a Kernel)>,
    dialect: impl Into<Dialect>,
) -> Result<String, Unsupported> {
    let dialect = dialect.into();
    let mut text = String::from(match dialect.target {
        Target::Amdgcn => "target triple = \"amdgcn-amd-amdhsa\"\n\n",
        Target::Nvptx => "target triple = \"nvptx64-nvidia-cuda\"\n\n",
        Target::None => "",
    });
    let mut declarations = BTreeSet::new();
    for (name, kernel) in kernels {
        text += &blocks::write(name, kernel, dialect, &mut declarations)?;
        text.push('\n');
    }
    for declaration in &declarations {
        _ = writeln!(text, "{declaration}");
    }
    Ok(text)
}

/// `name` as it follows `%` or `@`.
pub(super) fn identifier(name: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._$".contains(&byte);
    if name.bytes().all(plain) && name.starts_with(|c: char| !c.is_ascii_digit()) {
        return name.into();
    }
    let escape = |byte| if plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") };
    format!("\"{}\"", name.bytes().map(escape).collect::<String>())
}
