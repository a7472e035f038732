//! What can be compared between two modules without being understood: an intrinsic that has no rule, a CPU's inline
//! assembly, an operand bundle, and an operand that is metadata.
//!
//! Each is shown to a declared function. If both sides show it the same, the pass is right whatever it means. If they
//! do not, the pass may know better, and there is no verdict.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::smallvec;

use super::assembly::Assembly;
use super::attributes::Attributes;
use super::calls::{Site, calling_convention};
use super::lex::{Cursor, Kind, Token};
use super::reader::Reader;
use super::types::Scalar;
use super::values::{Parts, Typed};
use super::{Read, unsupported};
use crate::kernel::{Opcode::Eq, Operand, Operand::Imm, low_bits};
use crate::lift::Build;

impl<'m> Reader<'m> {
    /// `value` as an argument of 64 bits.
    pub fn number(&self, value: Operand) -> Typed {
        let of = Scalar::integer(64);
        Typed { of: self.module.layout.scalar(of), scalars: smallvec![of], parts: smallvec![value] }
    }

    /// What follows `metadata` among arguments: a string, or a node that names no other.
    pub fn metadata_argument(&mut self, at: &Token, cursor: &mut Cursor<'m>) -> Read<Typed> {
        let is_text = cursor.peek().is("!") && cursor.peek_second().kind == Kind::Text;
        let mut inside = *cursor;
        if cursor.peek().kind != Kind::Tag || !self.role.is_paired() {
            return Err(unsupported(at, "an operand that is metadata"));
        }
        let mut words = Vec::new();
        if is_text {
            words.push(cursor.peek_second().text);
        } else {
            inside = self.module.node(inside).map_err(|_| unsupported(at, "an operand that is such metadata"))?;
            while !inside.peek().closes_group() && inside.peek().kind != Kind::End {
                let token = inside.take();
                if token.kind == Kind::Tag && !token.is("!") {
                    return Err(unsupported(at, "an operand that is nested metadata"));
                }
                words.push(token.text);
            }
        }
        cursor.eat("!");
        cursor.skip()?;
        Ok(self.number(Imm(FxBuildHasher.hash_one(words))))
    }

    /// Adds the tag and the operands of each bundle to the arguments of `site`.
    pub fn show_bundles(&mut self, site: &mut Site<'m>, mut cursor: Cursor<'m>) -> Read<()> {
        if !self.role.is_paired() {
            return Err(unsupported(site.callee, "an operand bundle"));
        }
        self.excuse("a pass may know what an operand bundle means");
        while cursor.next_item("]")? {
            let tag = cursor.of_kind(Kind::Text, "the tag of an operand bundle")?.text;
            if tag == "convergencectrl" {
                return Err(unsupported(site.callee, "a token beside another operand bundle"));
            }
            site.args.push(self.number(Imm(FxBuildHasher.hash_one(tag))));
            cursor.expect("(")?;
            while cursor.next_item(")")? {
                site.args.push(self.typed(&mut cursor)?);
            }
        }
        site.parameters.resize(site.args.len(), Attributes::default());
        Ok(())
    }

    /// A call to the one declared function that stands for all of its kind. `which` tells those apart.
    pub fn call_nameless(&mut self, opcode: &Token, mut site: Site<'m>, which: Operand) -> Read<Parts> {
        self.promise_arguments(&mut site, opcode, false)?;
        let convention = Imm(FxBuildHasher.hash_one(calling_convention(&site.prefix)));
        site.args.extend([self.number(which), self.number(convention)]);
        site.parameters.resize(site.args.len(), Attributes::default());
        site.stops |= site.attributes.has("noreturn");
        self.has_unseen_calls = true;
        let parts = self.declared(&site)?;
        self.promised_result(&site, &parts, false)
    }

    /// Inline assembly for a processor that has no lanes.
    pub fn unknown_assembly(&mut self, opcode: &Token, assembly: &Assembly, site: &Site<'m>) -> Read<Parts> {
        self.excuse("inline assembly is taken as a call to an unknown function");
        let site = Site { callee: &Token::ASSEMBLY, ..site.clone() };
        self.call_nameless(opcode, site, Imm(FxBuildHasher.hash_one(assembly)))
    }

    /// An intrinsic that has no rule. Who meets at a convergent one would go unchecked.
    pub fn unknown_intrinsic(&mut self, site: &Site<'m>) -> Read<Parts> {
        let (code, name, mut site) = (self.code, site.callee.text, site.clone());
        self.take_as_known(&mut site, name);
        // Some of a GPU's are convergent without saying so, and those of coroutines change what the code around means.
        let is_of_gpu = ["llvm.amdgcn.", "llvm.nvvm."].iter().any(|start| name.starts_with(start));
        let is_special = name.starts_with("llvm.coro.") || (is_of_gpu && !site.attributes.has("speculatable"));
        if !self.role.is_paired() || site.attributes.has("convergent") || is_special {
            return self.unmodelled(&site, format!("the intrinsic `{name}`"));
        }
        // The hash of an undefined operand would be undefined, and any output would refine that.
        for arg in &mut site.args {
            for (part, of) in arg.parts.iter_mut().zip(&arg.scalars) {
                match *part {
                    Operand::Undef | Operand::Poison => *part = Imm(0x55 & low_bits(of.width)),
                    Imm(_) => {}
                    value => code.limit(code.op(Eq, of.width, [value, value]), "an operand is undefined"),
                }
            }
        }
        self.declared(&site)
    }
}
