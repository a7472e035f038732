//! Calls and branches through pointers.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::attributes::{Attributes, Signature};
use super::calls::Site;
use super::lex::{Cursor, Kind, Token};
use super::reader::Reader;
use super::values::{Parts, Typed};
use super::{Read, unsupported};
use crate::kernel::{Opcode::*, Operand, Operand::Imm, Reg, Terminator};
use crate::lift::Build;

/// A call through a pointer has a copy of each function that it can lead to.
const MOST_TARGETS: usize = 32;

/// A number near null, where no object lies, that the names give.
fn label_address(function: &str, block: &str) -> u64 {
    1 + FxBuildHasher.hash_one((function, block)) % 0xffff
}

impl<'m> Reader<'m> {
    /// The functions whose addresses the module takes, and whose types are those of `site`.
    fn targets(&self, site: &Site) -> Vec<&'m Token<'m>> {
        let module = self.module;
        let fits = |signature: &Signature| {
            let parameters = signature.parameters.iter().map(|parameter| parameter.of.scalars(site.callee).ok());
            parameters.eq(site.args.iter().map(|arg| Some(arg.scalars.clone())))
                && signature.result.scalars(site.callee).is_ok_and(|result| result == site.result)
        };
        let taken = module.functions.iter().filter(|(name, _)| module.address_taken.contains(*name));
        let callable =
            taken.filter(|(name, _)| !name.starts_with("llvm.") && !module.annotated_kernels.contains(*name));
        callable.filter_map(|(_, &entry)| module.signature(entry).ok()).filter(fits).map(|it| it.name).collect()
    }

    /// Reads the name of a callee that is a value. A call does not give its type.
    pub fn callee_pointer(&mut self, prefix: &Attributes, cursor: &mut Cursor<'m>) -> Read<Typed> {
        let of_name = self.frame.locals.get(cursor.peek().text).and_then(|local| local.scalar());
        let stated = || self.module.layout.pointer(prefix.number("addrspace").unwrap_or(0));
        self.of_type(of_name.map_or_else(stated, |of| self.module.layout.scalar(of)), cursor)
    }

    /// A call to whichever function of the module `pointer` leads to.
    pub fn call_through(&mut self, opcode: &Token, pointer: Typed, site: &Site<'m>) -> Read<Parts> {
        let (code, targets) = (self.code, self.targets(site));
        let (&[address], &[of], true) = (&pointer.parts[..], &pointer.scalars[..], self.role.owns_memory()) else {
            return self.unmodelled(site, "an indirect call");
        };
        if targets.len() > MOST_TARGETS {
            return self.unmodelled(site, format!("an indirect call that can lead to over {MOST_TARGETS} functions"));
        }
        let (results, after): (Vec<Reg>, _) =
            (site.result.iter().map(|_| code.register()).collect(), code.continuation());
        let give = |reader: &mut Self, parts: Parts| {
            for ((&result, part), &of) in results.iter().zip(parts).zip(&site.result) {
                reader.lose_track(part, of);
                code.assign(result, part, of.width);
            }
            code.end(Terminator::Jump(after));
        };
        for callee in targets {
            let (function, inside, next) = (self.global(callee)?, code.continuation(), code.continuation());
            let is_it = code.op(Eq, of.width, [address, self.start_of(function, of.width)]);
            code.end(Terminator::branch(is_it, inside, next));
            code.block.set(inside);
            let parts = self.direct_call(opcode, Site { callee, ..site.clone() })?;
            give(self, parts);
            code.block.set(next);
        }
        code.promise(code.op(Ne, of.width, [address, Imm(0)]), "a null pointer is called");
        let parts = self.call_to_unknown(opcode, address, site)?;
        give(self, parts);
        code.block.set(after);
        Ok(results.into_iter().map(Operand::from).collect())
    }

    /// Both sides of a comparison can call one declared function instead, which is told the address too.
    fn call_to_unknown(&mut self, opcode: &Token, address: Operand, site: &Site<'m>) -> Read<Parts> {
        if !self.role.is_paired() {
            return self.unmodelled(site, "a call through a pointer that the function is given");
        }
        self.excuse("a pass may know which function a pointer leads to");
        self.call_nameless(opcode, Site { callee: &Token::POINTER, ..site.clone() }, address)
    }

    fn admit_labels(&mut self, at: &Token) -> Read<()> {
        self.excuse("the address of a block is known by the block's name, which a pass may change");
        if self.role.owns_memory() { Ok(()) } else { Err(unsupported(at, format!("`{}`", at.text))) }
    }

    /// What follows `blockaddress`.
    pub fn block_address(&mut self, at: &Token, cursor: &mut Cursor) -> Read<Operand> {
        self.admit_labels(at)?;
        cursor.expect("(")?;
        let function = cursor.of_kind(Kind::Global, "a function")?;
        cursor.expect(",")?;
        let block = cursor.of_kind(Kind::Local, "a block")?;
        cursor.expect(")")?;
        Ok(Imm(label_address(function.text, block.text)))
    }

    /// What follows `indirectbr` in `function`.
    pub fn indirect_branch(&mut self, at: &Token, cursor: &mut Cursor<'m>, function: &Token) -> Read<Terminator> {
        self.admit_labels(at)?;
        let (code, (value, of), mut cases) = (self.code, self.scalar(cursor)?, Vec::new());
        cursor.expect(",")?;
        cursor.expect("[")?;
        while cursor.next_item("]")? {
            let case = (label_address(function.text, cursor.peek_second().text), self.successor(cursor)?);
            if !cases.contains(&case) {
                cases.push(case);
            }
        }
        let (here, default) = (code.block.get(), code.continuation());
        code.block.set(default);
        code.promise(Imm(0), "an `indirectbr` goes to a block that it does not list");
        code.block.set(here);
        Ok(Terminator::Switch { value, width: of.width, cases, default })
    }
}
