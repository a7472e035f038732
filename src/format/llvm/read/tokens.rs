//! Convergence tokens.
//!
//! Lanes meet at an operation with a token only if they got the token together. Within the cycles around its
//! definition, that is what the reference does anyway. A use after such a cycle keeps apart the lanes that left it on
//! different trips, as if the cycle took in that use. So the use gets an edge back to the header, which no lane takes.

use super::calls::Site;
use super::reader::Reader;
use super::{Read, unsupported};
use crate::analysis::{Cfg, Cycles};
use crate::kernel::{BlockId, Kernel, Operand, Terminator};

/// A block that ends just after a use of a token, and the block that defines the token.
pub struct TokenUse {
    after: BlockId,
    definition: BlockId,
}

impl<'m> Reader<'m> {
    /// A token is one more than the number of the block that defines it, and `none` is 0.
    pub fn new_token(&self) -> Operand {
        Operand::Imm(self.code.block.get().index() as u64 + 1)
    }

    /// The block that defines the token of `site`, if it has one. Other operand bundles become arguments.
    pub fn controlling_token(&mut self, site: &mut Site<'m>) -> Read<Option<BlockId>> {
        // The bundles of an `llvm.assume` are promises, which `assume_bundles` reads.
        if site.callee.text == "llvm.assume" {
            return Ok(None);
        }
        let Some(mut cursor) = site.attributes.get("[") else { return Ok(None) };
        if cursor.peek().text != "convergencectrl" {
            return self.show_bundles(site, cursor).map(|()| None);
        }
        cursor.take();
        cursor.expect("(")?;
        let (token, _) = self.scalar(&mut cursor)?;
        cursor.expect(")")?;
        let blocks = self.code.kernel.borrow().blocks.len() as u64;
        match (token, cursor.peek().is("]")) {
            (Operand::Imm(number), true) if number <= blocks => {
                Ok(number.checked_sub(1).map(|it| BlockId::new(it as usize)))
            }
            (_, true) => Err(unsupported(site.callee, "a token that is defined further down")),
            (_, false) => Err(unsupported(site.callee, "a token beside another operand bundle")),
        }
    }

    /// Notes that the code just written used the token of the block `definition`.
    pub fn used_token(&mut self, definition: BlockId) {
        let (code, next) = (self.code, self.code.continuation());
        self.token_uses.push(TokenUse { after: code.block.get(), definition });
        code.end(Terminator::Jump(next));
        code.block.set(next);
    }
}

pub fn extend_cycles(kernel: &mut Kernel, uses: &[TokenUse]) {
    if uses.is_empty() {
        return;
    }
    let cycles = Cycles::of(&Cfg::of(kernel));
    for &TokenUse { after, definition } in uses {
        if let Some(cycle) = cycles.innermost(definition).filter(|&cycle| !cycles.contains(cycle, after))
            && let Terminator::Jump(next) = kernel.blocks[after].terminator
        {
            kernel.blocks[after].terminator = Terminator::branch(0, cycles.all[cycle].header(), next);
        }
    }
}
