//! What metadata says about which accesses alias.
//!
//! A source's is not followed access by access. If it can rule out that two arguments alias, no input has any that do.
//! An output may say more than its source only where that is checked: a loop that was versioned on a run-time test gets
//! alias scopes, and those hold if the ranges that its accesses cover are apart.

use rustc_hash::FxHashSet;

use super::Role;
use super::accesses::Target;
use super::attributes::Attributes;
use super::effects::Access;
use super::lex::{Cursor, Kind};
use super::reader::Reader;
use crate::kernel::{ArgKind, Op, Opcode::*, Operand, Operand::Imm, Reg};
use crate::lift::Build;

pub const HAS_INVARIANTS: &str = "promises that some memory never changes";
const HAS_SCOPES: &str = "has alias scopes";
/// The most accesses with new alias scopes that are checked.
const MOST_SCOPED: usize = 128;

#[derive(Default)]
pub struct Aliasing<'m> {
    /// The `!tbaa` tags that can tell two accesses apart.
    tags: FxHashSet<&'m str>,
    /// Whether one of them is for a field, which differs even from itself at another offset.
    has_fields: bool,
    has_scopes: bool,
    /// Whether some memory is promised never to change.
    has_invariants: bool,
    /// Whether pointers are loaded from memory, or come from declared functions.
    pub has_foreign_pointers: bool,
    has_writes: bool,
    scoped: Vec<Scoped<'m>>,
}

/// An access in the output whose scopes do not come from the source.
struct Scoped<'m> {
    inside: Vec<&'m str>,
    apart_from: Vec<&'m str>,
    writes: bool,
    /// The complement of the lowest address that it has touched, and the address after the highest. Both start as 0.
    covered: [Reg; 2],
}

impl<'m> Reader<'m> {
    /// The names and numbers in the node at `cursor`.
    pub fn node_items(&self, cursor: Option<Cursor<'m>>) -> Vec<&'m str> {
        let Some(mut cursor) = cursor.and_then(|cursor| self.module.node(cursor).ok()) else { return Vec::new() };
        let mut items = Vec::new();
        while !cursor.peek().closes_group() {
            let token = cursor.peek();
            if !token.is(",") && !token.is("!") && !(token.kind == Kind::Word && token.text.starts_with('i')) {
                items.push(token.text);
            }
            if cursor.skip().is_err() {
                break;
            }
        }
        items
    }

    pub fn note_alias_scopes(&mut self) {
        self.aliasing.has_scopes = true;
        self.claim(HAS_SCOPES);
    }

    pub fn note_aliasing(&mut self, metadata: &Attributes<'m>, target: Target, bytes: Operand, access: Access) {
        if self.is_own_memory(target.pointer) || matches!(self.role, Role::Written(_)) {
            return;
        }
        self.aliasing.has_writes |= access.writes;
        if let Some(tag) = metadata.get("!tbaa") {
            self.note_type_tag(tag);
        }
        self.aliasing.has_fields |= metadata.has("!tbaa.struct");
        if metadata.has_any(&["!invariant.load", "!invariant.group"]) && !self.is_constant_space(target.of.space) {
            self.aliasing.has_invariants = true;
            self.claim(HAS_INVARIANTS);
        }
        if !metadata.has_any(&["!alias.scope", "!noalias"]) {
            return;
        }
        let is_new = matches!(self.role, Role::After(_)) && !self.convention.claims.contains(HAS_SCOPES);
        if !is_new || !matches!(bytes, Imm(1..)) || self.aliasing.scoped.len() == MOST_SCOPED {
            return self.note_alias_scopes();
        }
        let code = self.code;
        let covered = [code.variable(), code.variable()];
        for (reg, bound) in
            covered.into_iter().zip([code.op(Not, 64, [target.address]), code.wide(Add, target.address, bytes)])
        {
            code.push(Op::compute(reg, Maxu, 64, &[reg.into(), bound]));
        }
        let [inside, apart_from] = ["!alias.scope", "!noalias"].map(|name| self.node_items(metadata.get(name)));
        self.aliasing.scoped.push(Scoped { inside, apart_from, writes: access.writes, covered });
    }

    /// A tag is a base type, an access type, an offset, and perhaps a flag for constant memory.
    fn note_type_tag(&mut self, tag: Cursor<'m>) {
        let items = self.node_items(Some(tag));
        if items.get(3) == Some(&"1") {
            self.aliasing.has_invariants = true;
            self.claim(HAS_INVARIANTS);
        }
        match items[..] {
            [base, accessed, ..] if base == accessed => {
                if self.module.node_title(base) != Some("omnipotent char") {
                    self.aliasing.tags.insert(base);
                }
            }
            _ => self.aliasing.has_fields = true,
        }
    }

    pub fn settle_aliasing(&mut self) {
        let Aliasing { has_fields, has_scopes, has_invariants, has_foreign_pointers, has_writes, .. } = self.aliasing;
        let has_types = has_fields || self.aliasing.tags.len() > 1;
        if has_types {
            self.claim("tells accesses apart by their types");
        }
        if matches!(self.role, Role::After(_)) || !(has_types || has_scopes || has_invariants) {
            return;
        }
        for argument in &mut self.convention.interface.arguments {
            if let ArgKind::Pointer { may_alias, .. } = &mut argument.kind {
                *may_alias = false;
            }
        }
        if has_foreign_pointers && has_writes {
            self.excuse(
                "pointers from elsewhere may alias on that input in a way that the source's metadata rules out",
            );
        }
    }

    /// Checks the output's new alias scopes, where the function itself returns.
    pub fn check_alias_scopes(&self, scope: usize) {
        let (code, scoped) = (self.code, &self.aliasing.scoped);
        if scope != 0 {
            return;
        }
        let starts_before_end =
            |a: &Scoped, b: &Scoped| code.wide(Ltu, code.op(Not, 64, [a.covered[0].into()]), b.covered[1]);
        let mut overlap = Imm(0);
        for a in scoped {
            for b in scoped.iter().filter(|b| a.writes || b.writes) {
                if a.inside.iter().any(|scope| b.apart_from.contains(scope)) {
                    overlap = code.either(overlap, code.both(starts_before_end(a, b), starts_before_end(b, a)));
                }
            }
        }
        code.limit(code.not(overlap), "accesses that only the output's alias scopes keep apart may overlap");
    }
}
