//! Prints a kernel.

use std::fmt;

use super::names::{literal, sized};
use super::{Spelling, write_declarations};
use crate::kernel::{Kernel, Terminator};

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelling = Spelling::of_kernel(self);
        write_declarations(f, &self.interface, &spelling)?;
        writeln!(f)?;
        for (block, name) in self.blocks.iter().zip(&spelling.blocks) {
            writeln!(f, "{name}:")?;
            let unreachable = block.is_unreachable();
            for op in &block.ops[..block.ops.len() - usize::from(unreachable)] {
                writeln!(f, "    {}", spelling.op(op))?;
            }
            let end = if unreachable { "unreachable".into() } else { spelling.terminator(&block.terminator) };
            writeln!(f, "    {end}")?;
        }
        Ok(())
    }
}

/// The text form, so that a test's failure can be pasted into a file.
impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.verify() {
            Ok(()) => fmt::Display::fmt(self, f),
            Err(error) => write!(f, "a malformed kernel ({error}): {:?} {:?}", self.interface, self.blocks),
        }
    }
}

impl Spelling {
    pub(crate) fn terminator(&self, terminator: &Terminator) -> String {
        let blocks = &self.blocks;
        match *terminator {
            Terminator::Jump(next) => format!("jump {}", blocks[next]),
            Terminator::Branch { condition, taken, not_taken } => {
                format!("branch {}, {}, {}", self.operand(condition), blocks[taken], blocks[not_taken])
            }
            Terminator::Switch { value, width, ref cases, default } => {
                let cases: String =
                    cases.iter().map(|&(case, to)| format!(", {}: {}", literal(case), blocks[to])).collect();
                format!("{} {}, {}{cases}", sized("switch", width), self.operand(value), blocks[default])
            }
            Terminator::Call { callee, next } => format!("call {}, {}", blocks[callee], blocks[next]),
            Terminator::Return => "ret".into(),
            Terminator::Exit => "exit".into(),
        }
    }
}
