//! What a function with a body promises as a whole. Each inlined call is a *scope* inside that of its caller.

use super::attributes::Attributes;
use super::effects::{Access, Captures, Effects, Liberties};
use super::function::Call;
use super::origins::{Origins, Root};
use super::reader::Reader;
use super::settle::{Act, Deed, Exit};
use super::types::{Scalar, Scalars};
use super::values::Parts;
use super::{Read, Role};
use crate::kernel::{BufferId, Opcode::*, Operand, Operand::Imm, Reg, Space, Terminator};
use crate::lift::{Bits, Build};

/// The most bytes of one argument at which `initializes` is checked.
const PROBES: usize = 16;
/// Past this many places that a pointer may be in, a check at run time is left out.
const MOST_CANDIDATES: usize = 64;

pub struct Scope<'m> {
    pub parent: Option<usize>,
    name: &'m str,
    pub effects: Effects,
    /// What both it and its callers leave.
    pub liberties: Liberties,
    /// Whether it or a caller has `mustprogress`.
    pub must_progress: bool,
    pub pointers: Vec<Lent>,
    /// Whether it promises that its result is a new object.
    gives_new_object: bool,
}

/// A pointer that a scope was given.
pub struct Lent {
    pub pointer: Operand,
    of: Scalar,
    pub align: u64,
    access: Access,
    captures: Captures,
    /// Whether LLVM takes it to be constant, so that reading it is no effect.
    is_constant: bool,
    /// Whether a pointer of unknown origin may be based on it.
    pub has_escaped: bool,
    /// Some of the offsets that it promises to initialize, each with a flag that says whether it has.
    probes: Vec<(i64, Reg)>,
}

/// A place that a pointer may be in, and what a scope may do there.
struct Candidate {
    /// A pointer there, with its width. `None` stands for all other memory.
    near: Option<(Operand, u8)>,
    access: Access,
}

/// Some offsets from each range of `initializes((0, 8), (16, 20))`, with both ends of it.
fn probed_offsets(attributes: &Attributes) -> Vec<i64> {
    let bounds: Vec<i32> =
        attributes.arguments("initializes").flatten().filter_map(|token| token.text.parse().ok()).collect();
    let mut offsets = Vec::new();
    for pair in bounds.chunks_exact(2).filter(|pair| pair[0] < pair[1]).take(PROBES / 2) {
        let (low, high, count) = (i64::from(pair[0]), i64::from(pair[1]), (2 * PROBES / bounds.len()).max(2) as i64);
        offsets.extend((0..count).map(|step| low + (high - 1 - low) * step / (count - 1)));
    }
    offsets.dedup();
    offsets
}

impl<'m> Reader<'m> {
    /// Starts the scope of `call`, and defines its parameters.
    pub fn enter_function(&mut self, call: &Call<'m>) -> Read<()> {
        let (code, signature, at) = (self.code, &call.signature, call.signature.name);
        let attributes = call.caller.as_ref().map_or(&signature.attributes, |caller| &caller.attributes);
        let parent = call.caller.as_ref().map(|caller| caller.scope);
        let mut scope = Scope {
            parent,
            name: at.text,
            effects: Effects::of(attributes),
            liberties: Liberties::of(attributes),
            must_progress: attributes.has_any(&["mustprogress", "willreturn"]),
            pointers: Vec::new(),
            gives_new_object: signature.prefix.has("noalias"),
        };
        self.must_progress |= scope.must_progress;
        // Of an internal function, `norecurse` may be known from its callers alone.
        if parent.is_some() || self.module.is_internal(at.text) {
            scope.liberties = scope.liberties.with(Liberties::CALL_BACK);
        }
        if let Some(parent) = parent {
            let handler = call.caller.as_ref().and_then(|caller| caller.handler);
            let around = self.scopes[parent].liberties;
            if scope.liberties.has(Liberties::UNWIND) {
                self.frame.handler = handler;
            }
            scope.liberties =
                scope.liberties.and(if handler.is_some() { around.with(Liberties::UNWIND) } else { around });
            scope.must_progress |= self.scopes[parent].must_progress;
        }
        (self.frame.scope, self.frame.attributes) = (self.scopes.len(), attributes.clone());
        self.frame.is_null_valid = attributes.has("null_pointer_is_valid");
        self.frame.float_flags = self.function_flags(&signature.attributes);
        self.scopes.push(scope);
        self.claim_function(attributes);
        for (position, (parameter, argument)) in signature.parameters.iter().zip(&call.arguments).enumerate() {
            let attributes = call.caller.as_ref().map_or(&parameter.attributes, |caller| &caller.parameters[position]);
            let (scalars, promises) =
                (parameter.of.scalars(at)?, self.module.promises(attributes, &Attributes::default())?);
            self.claim_parameter(position, attributes);
            self.declared.memory_lasts |= promises.is_dereferenceable();
            // A caller has checked the promises already.
            let mut parts =
                if parent.is_none() { self.promised(argument, &scalars, &promises) } else { argument.clone() };
            for (part, &of) in parts.iter_mut().zip(&scalars).filter(|(_, of)| of.is_pointer()) {
                *part = self.by_value(*part, of, attributes, at)?;
                if parent.is_some() && !self.role.is_translated() {
                    // Two parameters may be given one value, and have to be told apart.
                    let known = self.known(*part);
                    *part = code.copy_of(*part, of.width).into();
                    self.learn(*part, known);
                }
                self.lend(*part, of, attributes);
            }
            if attributes.has("returned") {
                self.frame.returned = Some((parts.clone(), attributes.has("noundef")));
            }
            self.define_next(parameter.name, at, scalars, parts)?;
        }
        Ok(())
    }

    fn lend(&mut self, pointer: Operand, of: Scalar, attributes: &Attributes) {
        let (code, is_in_constant_space) = (self.code, self.is_constant_space(of.space));
        let access = Access::of(attributes).and(if is_in_constant_space { Access::READ } else { Access::ALL });
        let mut probes = Vec::new();
        if matches!(self.role, Role::After(_)) {
            probes.extend(probed_offsets(attributes).into_iter().map(|offset| (offset, code.copy_of(Imm(0), 1))));
        }
        let is_constant = is_in_constant_space || (attributes.has("noalias") && !access.writes);
        let lent = Lent {
            pointer,
            of,
            align: attributes.align().unwrap_or(1),
            access,
            captures: Captures::of(attributes),
            is_constant,
            has_escaped: false,
            probes,
        };
        self.scopes[self.frame.scope].pointers.push(lent);
    }

    /// `ret`
    pub fn leave_function(&mut self, mut parts: Parts, scalars: &Scalars, call: &Call<'m>) -> Read<Terminator> {
        let code = self.code;
        if self.frame.attributes.has("noreturn") {
            code.promise(Imm(0), "a function that is `noreturn` returns");
        }
        if let Some((argument, is_defined)) = self.frame.returned.clone() {
            for ((part, given), of) in
                parts.iter_mut().zip(argument).zip(scalars).filter(|((part, given), _)| *part != given)
            {
                let is_same = code.op(Eq, of.width, [*part, given]);
                // Poison can be returned, but cannot be compared. A source can do without such an input.
                if is_defined || self.role.is_source() {
                    code.promise(is_same, "a function does not return its argument that is marked `returned`");
                } else {
                    *part = code.poison_if(*part, of.width, code.not(is_same));
                }
            }
        }
        for (&part, &of) in parts.iter().zip(scalars) {
            self.note_stray(part, of, call.caller.is_some());
            self.note(part, of, Act::IsReturned);
        }
        let Some(caller) = &call.caller else {
            let promises = self.module.promises(&call.signature.prefix, &Attributes::default())?;
            if promises.is_dereferenceable() && parts.iter().any(|&part| self.is_on_stack(part, 0)) {
                code.promise(Imm(0), "a stack object is returned as dereferenceable");
            }
            let parts = self.promised(&parts, scalars, &promises);
            let pointers = parts.iter().zip(scalars).filter(|(_, of)| of.is_pointer() && of.width == 64);
            self.exits.push(Exit { place: code.here(), scope: 0, pointers: pointers.map(|(&part, _)| part).collect() });
            self.observe_result(&parts);
            return Ok(Terminator::Exit);
        };
        self.exits.push(Exit { place: code.here(), scope: self.frame.scope, pointers: Parts::new() });
        for ((&reg, part), of) in caller.result.iter().zip(parts).zip(scalars) {
            code.assign(reg, part, of.width);
        }
        Ok(Terminator::Jump(caller.after))
    }

    /// Whether `pointer` is known to be into an alloca of `scope`.
    pub fn is_on_stack(&self, pointer: Operand, scope: usize) -> bool {
        let object = self.known(pointer).object().and_then(|buffer| self.objects.get(&buffer));
        object.is_some_and(|object| object.made.is_some_and(|(_, owner, _)| owner == scope))
    }

    /// `scope`, and then the scopes that it lies in.
    pub fn enclosing(&self, scope: usize) -> Vec<usize> {
        std::iter::successors(Some(scope), |&inner| self.scopes[inner].parent).collect()
    }

    /// Whether no attribute speaks of `buffer`: it is the function's own, or never changes.
    fn is_exempt(&self, buffer: BufferId) -> bool {
        let buffer = &self.convention.interface.buffers[buffer];
        matches!(buffer.space, Space::Private | Space::Constant) || buffer.placement.is_read_only
    }

    fn candidates(&self, origins: &mut Origins, number: usize, pointer: Operand, of: Scalar) -> Vec<Candidate> {
        let scope = &self.scopes[number];
        let or_constant = |access: Access, is_constant| if is_constant { access.or(Access::READ) } else { access };
        let is_constant = self.is_constant_space(of.space);
        let of_lent = |lent: &Lent| Candidate {
            near: Some((lent.pointer, lent.of.width)),
            access: or_constant(scope.effects.arguments, is_constant || lent.is_constant).and(lent.access),
        };
        let other = or_constant(scope.effects.other, is_constant);
        let of_object = |buffer| Candidate {
            near: Some((Operand::Address(buffer), 64)),
            access: if self.is_exempt(buffer) { Access::ALL } else { other },
        };
        let mut candidates = Vec::new();
        for root in origins.roots(number, pointer) {
            match root {
                Root::Lent(index) => candidates.push(of_lent(&scope.pointers[index])),
                Root::Object(buffer) => candidates.push(of_object(buffer)),
                Root::Unknown => {
                    candidates.push(Candidate { near: None, access: other });
                    candidates.extend(scope.pointers.iter().filter(|lent| lent.has_escaped).map(of_lent));
                    if other != Access::ALL {
                        let exempt = self.objects.keys().filter(|&&buffer| self.is_exempt(buffer));
                        candidates.extend(exempt.take(MOST_CANDIDATES).map(|&buffer| of_object(buffer)));
                    }
                }
            }
        }
        candidates
    }

    /// The most that the scopes around `scope` let a callee do through `pointer`.
    pub fn allowed_through(
        &self,
        origins: &mut Origins,
        scope: usize,
        pointer: Operand,
        of: Scalar,
    ) -> (Access, Captures) {
        let (mut access, mut captures) = (Access::ALL, Captures::ALL);
        for number in self.enclosing(scope) {
            let candidates = self.candidates(origins, number, pointer, of);
            access = access.and(candidates.iter().map(|place| place.access).reduce(Access::or).unwrap_or(Access::ALL));
            if let [Root::Lent(index)] = origins.roots(number, pointer)[..] {
                let promised = self.scopes[number].pointers[index].captures;
                captures.for_reading &= promised.for_reading;
                captures.for_writing &= promised.for_writing;
            }
        }
        (access, captures)
    }

    /// Holds an access to the memory effects of the scopes that it lies in.
    pub fn check_effects(&mut self, origins: &mut Origins, deed: &Deed, access: Access, bytes: Operand) {
        let code = self.code;
        for number in self.enclosing(deed.scope) {
            let scope = &self.scopes[number];
            if scope.effects == Effects::ALL && scope.pointers.iter().all(|lent| lent.access == Access::ALL) {
                continue;
            }
            let (name, candidates) = (scope.name, self.candidates(origins, number, deed.pointer, deed.of));
            let (allowed, banned): (Vec<_>, Vec<_>) =
                candidates.into_iter().partition(|place| place.access.allows(access));
            if banned.is_empty() {
                continue;
            }
            if allowed.len() + banned.len() > MOST_CANDIDATES {
                self.claim(format!("restricts what `@{name}` does through a pointer whose origin is not clear"));
                continue;
            }
            // Arguments may alias, so the access is wrong only if no allowed place explains it.
            let mut is_allowed = Imm(0);
            if !allowed.is_empty() {
                let own = code.buffer_number(deed.pointer, deed.of.width);
                let is_at_any = |places: &[Candidate]| {
                    places.iter().filter_map(|place| place.near).fold(Imm(0), |found, (pointer, width)| {
                        let number = code.buffer_number(code.op(Freeze, width, [pointer]), width);
                        code.either(found, code.word(Eq, own, number))
                    })
                };
                is_allowed = is_at_any(&allowed);
                if allowed.iter().any(|place| place.near.is_none()) {
                    is_allowed = code.either(is_allowed, code.not(is_at_any(&banned)));
                }
            }
            let verb =
                if banned.iter().any(|place| access.writes && !place.access.writes) { "writes" } else { "reads" };
            code.promise(
                code.unless_empty(bytes, is_allowed),
                format!("`@{name}` {verb} memory that its attributes rule out"),
            );
        }
    }

    /// Holds a pointer that is returned, or stored where `into` points, to what its scopes promise not to capture.
    pub fn check_captures(&mut self, origins: &mut Origins, deed: &Deed, into: Option<Operand>) {
        let scopes = if into.is_some() { self.enclosing(deed.scope) } else { vec![deed.scope] };
        for number in scopes {
            let (scope, roots) = (&self.scopes[number], origins.roots(number, deed.pointer));
            let is_banned = |lent: &Lent| match (into, deed.of.is_pointer()) {
                (None, true) => !lent.captures.by_returning,
                (Some(_), true) => !lent.captures.for_reading,
                (_, false) => !lent.captures.address && !lent.captures.for_reading,
            };
            let banned =
                roots.iter().filter(|root| matches!(root, Root::Lent(index) if is_banned(&scope.pointers[*index])));
            let (name, banned) = (scope.name, banned.count());
            let is_old = |root: &Root| !matches!(root, Root::Object(buffer) if self.is_new_object(*buffer));
            if into.is_none() && deed.of.is_pointer() && scope.gives_new_object && roots.iter().any(is_old) {
                self.claim(format!("promises that `@{name}` returns a new object"));
            }
            if banned == 0 {
                continue;
            }
            // A copy in the function's own memory does no harm unless it gets out from there.
            let is_outside = |root: &Root| {
                !matches!(root, Root::Object(buffer) if self.is_exempt(*buffer)) && *root != Root::Unknown
            };
            let gets_out = into.is_none_or(|into| origins.roots(number, into).iter().all(is_outside));
            if banned == roots.len() && gets_out && deed.of.is_pointer() {
                self.code.promise(Imm(0), format!("`@{name}` captures an argument that it promises not to"));
            } else {
                self.claim(format!("promises that `@{name}` does not capture an argument that it copies"));
            }
        }
    }

    /// Follows which of the bytes that `initializes` names have been written. `bytes` is `None` for a declared callee.
    pub fn track_initialized(&mut self, origins: &mut Origins, deed: &Deed, access: Access, bytes: Option<Operand>) {
        let code = self.code;
        for number in self.enclosing(deed.scope) {
            for (index, lent) in
                self.scopes[number].pointers.iter().enumerate().filter(|(_, lent)| !lent.probes.is_empty())
            {
                let roots = origins.roots(number, deed.pointer);
                let may_be_based =
                    roots.contains(&Root::Lent(index)) || (lent.has_escaped && roots.contains(&Root::Unknown));
                // A read through another pointer to the same bytes is allowed.
                if !may_be_based || (!access.writes && (roots.len() > 1 || bytes.is_none())) {
                    continue;
                }
                let (known, start) = (self.known(deed.pointer), self.known(lent.pointer));
                let offset = match (known.offset, start.offset) {
                    (Some(offset), Some(first)) if known.base == start.base => Imm(offset.wrapping_sub(first) as u64),
                    _ => {
                        let wide = |pointer, width| code.op(Freeze, 64, [code.convert_pointer(pointer, width, 64)]);
                        code.wide(Sub, wide(deed.pointer, deed.of.width), wide(lent.pointer, lent.of.width))
                    }
                };
                for &(probe, is_written) in &lent.probes {
                    let covers =
                        bytes.map_or(Imm(1), |bytes| code.wide(Ltu, code.wide(Sub, Imm(probe as u64), offset), bytes));
                    if covers == Imm(0) {
                        continue;
                    }
                    if access.writes {
                        code.assign(is_written, code.either(is_written.into(), covers), 1);
                    } else {
                        let is_ready = code.op(Or, 1, [is_written.into(), code.not(covers)]);
                        code.promise(is_ready, "memory that `initializes` names is read before it is written");
                    }
                }
            }
        }
    }

    pub fn require_initialized(&self, scope: usize) {
        let code = self.code;
        let flags = self.scopes[scope].pointers.iter().flat_map(|lent| &lent.probes);
        let all = flags.fold(Imm(1), |all, &(_, is_written)| code.op(And, 1, [all, is_written.into()]));
        code.promise(all, "a function returns without writing all the memory that `initializes` names");
    }
}
