//! The syntax of a call, and calls to functions that have a body.

use rustc_hash::FxHashSet;

use super::assembly::Assembly;
use super::attributes::{Attributes, Signature};
use super::effects::{Access, Effects};
use super::function::{Call, Caller};
use super::instructions::Made;
use super::lex::{Cursor, Kind, Token, readable};
use super::library::is_library;
use super::reader::Reader;
use super::settle::Act;
use super::types::{Class, Scalar, Scalars, Type};
use super::values::{Parts, Typed, another_type};
use super::{Read, Role, Use, unsupported};
use crate::kernel::{Operand, Operand::Imm, Terminator, limits};
use crate::lift::Printer;

/// Debug information and hints, whose operands need not be values.
const IGNORED: [&str; 4] = ["llvm.dbg.", "llvm.experimental.noalias.", "llvm.pseudoprobe", "llvm.codeview."];

/// Recursion is inlined this deep, and this often in all.
const RECURSION_DEPTH: usize = 4;
const RECURSIVE_CALLS: usize = 200;

/// One call. Each list of attributes has those of the call and those of the callee.
#[derive(Clone)]
pub struct Site<'m> {
    pub callee: &'m Token<'m>,
    pub args: Vec<Typed>,
    /// Those of each argument.
    pub parameters: Vec<Attributes<'m>>,
    pub result_type: Type,
    pub result: Scalars,
    /// Fast-math flags, and the attributes of the result.
    pub prefix: Attributes<'m>,
    /// The attributes of the function, and metadata.
    pub attributes: Attributes<'m>,
    /// Whether LLVM knows more of the callee than its attributes say.
    pub is_library: bool,
    /// Whether the code says that the call does not return.
    pub stops: bool,
}

impl<'m> Site<'m> {
    /// An argument that is one scalar.
    pub fn scalar(&self, position: usize) -> Option<(Operand, Scalar)> {
        let arg = self.args.get(position)?;
        if let ([part], [of]) = (&arg.parts[..], &arg.scalars[..]) { Some((*part, *of)) } else { None }
    }

    /// Each scalar of each argument, with the attributes of its parameter.
    pub fn scalars(&self) -> impl Iterator<Item = (Operand, Scalar, &Attributes<'m>)> {
        self.args.iter().zip(&self.parameters).flat_map(|(arg, attributes)| {
            arg.parts.iter().zip(&arg.scalars).map(move |(&part, &of)| (part, of, attributes))
        })
    }

    fn add_attributes(&mut self, signature: &Signature<'m>) {
        for (attributes, parameter) in self.parameters.iter_mut().zip(&signature.parameters) {
            *attributes = std::mem::take(attributes).and(&parameter.attributes);
        }
        self.attributes = std::mem::take(&mut self.attributes).and(&signature.attributes);
        // Newer tools declare each id with its range. That always holds, and would pass for a change to the code.
        if !(self.callee.text.starts_with("llvm.") && self.args.is_empty()) {
            self.prefix = std::mem::take(&mut self.prefix).and(&signature.prefix);
        }
    }
}

/// `None` is the C convention.
pub fn calling_convention<'m>(prefix: &Attributes<'m>) -> Option<&'m str> {
    let is_of_a_gpu = |word: &str| ["amdgpu_", "ptx_", "spir_"].iter().any(|target| word.starts_with(target));
    prefix.words().find(|&word| word != "ccc" && (word.ends_with("cc") || is_of_a_gpu(word)))
}

impl<'m> Reader<'m> {
    pub fn call(&mut self, opcode: &Token, cursor: &mut Cursor<'m>) -> Read<Made> {
        let module = self.module;
        let (prefix, result_type) = (Attributes::before_type(cursor)?, module.read_type(cursor)?);
        let (mut at_callee, callee) = (*cursor, cursor.take());
        let assembly = if callee.is("asm") { Some(Assembly::read(cursor)?) } else { None };
        if !matches!(callee.kind, Kind::Global | Kind::Local) && assembly.is_none() {
            return Err(unsupported(callee, "an indirect call"));
        }
        if IGNORED.iter().any(|ignored| callee.text.starts_with(ignored)) {
            return Ok(Made::default());
        }
        let result = result_type.scalars(callee)?;
        if callee.text.starts_with("llvm.read_register.") {
            self.knows_lanes = true;
            return Ok((result.clone(), self.read_register(callee, &result, *cursor)?));
        }
        let (mut args, mut parameters) = (Vec::new(), Vec::new());
        cursor.expect("(")?;
        while cursor.next_item(")")? {
            if cursor.eat("metadata") {
                parameters.push(Attributes::default());
                args.push(self.metadata_argument(callee, cursor)?);
                continue;
            }
            let of = module.read_type(cursor)?;
            parameters.push(Attributes::before_value(cursor)?);
            args.push(self.of_type(of, cursor)?);
        }
        let (attributes, stops) = (module.trailer(cursor)?, cursor.peek().is("unreachable"));
        let (count, is_library) = (args.len(), false);
        let mut site = Site { callee, args, parameters, result_type, result, prefix, attributes, is_library, stops };
        let (token, result) = (self.controlling_token(&mut site)?, site.result.clone());
        let parts = match assembly {
            Some(assembly) if self.role.is_paired() && !module.is_gpu() && !assembly.is_empty() => {
                self.unknown_assembly(opcode, &assembly, &site)?
            }
            Some(assembly) => self.assembly(&assembly, &site)?,
            None if callee.kind == Kind::Local => {
                let pointer = self.callee_pointer(&site.prefix, &mut at_callee)?;
                self.call_through(opcode, pointer, &site)?
            }
            // The rule of an intrinsic knows nothing of bundles.
            None if site.args.len() > count && callee.text.starts_with("llvm.") => self.unknown_intrinsic(&site)?,
            None => self.direct_call(opcode, site)?,
        };
        if let Some(definition) = token {
            self.used_token(definition);
        }
        Ok((result, parts))
    }

    /// A call that is not modelled, because of `what`. It costs the verdict only if a lane gets there.
    pub fn unmodelled(&self, site: &Site, what: impl std::fmt::Display) -> Read<Parts> {
        if self.role.is_translated() {
            return Err(unsupported(site.callee, what));
        }
        self.code.unmodelled(what);
        Ok(site.result.iter().map(|_| Imm(0)).collect())
    }

    pub fn direct_call(&mut self, opcode: &Token, mut site: Site<'m>) -> Read<Parts> {
        let (module, callee) = (self.module, site.callee);
        let name = readable(callee.text);
        let entry = module.functions.get(&name).copied();
        let signature = entry.map(|entry| module.signature(entry)).transpose()?;
        self.spend(entry.map_or(0, |entry| entry.body.unwrap_or(entry.attributes) - entry.start), callee)?;
        // A pass may not rely on a body that the linker can replace.
        let body = if (self.role.is_paired() && module.is_interposable(&name)) || self.overrides_body(&name) {
            None
        } else {
            entry.and_then(|entry| entry.body)
        };
        let is_intrinsic = body.is_none() && (name.starts_with("llvm.") || name.starts_with("warpcheck."));
        if let Some(signature) = &signature {
            if calling_convention(&site.prefix) != calling_convention(&signature.prefix) {
                self.claim(format!("calls `@{name}` with another convention than its own"));
            }
            site.add_attributes(signature);
        }
        if body.is_none()
            && !is_intrinsic
            && (is_library(&name) || site.attributes.has_any(&["allockind", "allocsize"]))
        {
            self.take_as_known(&mut site, &name);
        }
        site.stops |= site.attributes.has("noreturn");
        // What a pass adds to a call of a function that it knows comes from the C standard.
        let is_trusted = site.is_library && matches!(self.role, Role::After(_));
        if !is_trusted {
            self.promise_arguments(&mut site, opcode, is_intrinsic)?;
        }

        let mut parts = match (signature, body) {
            (Some(signature), Some(body)) => self.inline(&site, signature, body)?,
            _ if is_intrinsic => self.intrinsic(&site)?,
            (Some(_), None) => self.call_without_body(&name, &site)?,
            (None, _) if module.globals.contains_key(callee.text) => {
                return Err(unsupported(callee, "a call to an alias"));
            }
            (None, _) => return Err(callee.error(format!("there is no function `@{}`", callee.text)).into()),
        };
        if parts.len() != site.result.len() {
            return Err(another_type(callee));
        }
        if !is_trusted {
            parts = self.promised_result(&site, &parts, is_intrinsic)?;
        }
        Ok(parts)
    }

    pub fn promised_result(&mut self, site: &Site, parts: &Parts, is_intrinsic: bool) -> Read<Parts> {
        let promises = self.module.promises(&site.prefix, &site.attributes)?;
        self.declared.memory_lasts |= promises.is_dereferenceable() && !is_intrinsic;
        Ok(self.promised(parts, &site.result, &promises))
    }

    fn call_without_body(&mut self, name: &str, site: &Site<'m>) -> Read<Parts> {
        if let Some(parts) = self.work_item_call(name, site) {
            return Ok(parts);
        }
        if let Some(parts) = self.heap_call(site)? {
            return Ok(parts);
        }
        if let Some(parts) = self.print_call(name, site)? {
            return Ok(parts);
        }
        // The results of floats alone are guessed too, but seldom decide an address.
        let only_reports = matches!(name, "vprintf" | "printf" | "__assertfail" | "__assert_fail");
        let is_arithmetic = !site.result.is_empty()
            && !site.args.is_empty()
            && site.scalars().all(|(_, of, _)| !of.is_pointer())
            && site.result.iter().all(|of| of.class == Class::Float);
        self.has_unseen_calls |= !only_reports && !is_arithmetic;
        self.declared(site)
    }

    /// CUDA's `vprintf`, where the other side is PTX or SASS.
    fn print_call(&mut self, name: &str, site: &Site) -> Read<Option<Parts>> {
        let is_compiled = self.module.is_nvptx() && matches!(self.role, Role::Alone(Use::Compare(_)));
        let ("vprintf", true, Some((format, _)), Some((values, _))) =
            (name, is_compiled, site.scalar(0), site.scalar(1))
        else {
            return Ok(None);
        };
        let printer = Printer::of(&mut self.convention.interface).map_err(|what| unsupported(site.callee, what))?;
        if printer.may_print_pointers() {
            self.excuse(Printer::EXCUSE);
        }
        Ok(Some(smallvec::smallvec![printer.print(self.code, format, values)]))
    }

    /// Marks the callee as one that LLVM knows.
    pub fn take_as_known(&self, site: &mut Site<'m>, name: &str) {
        site.is_library = true;
        // The output's declaration shows what the pass took such a function to do.
        if let Role::Before(output, _) = self.role
            && let Some(Ok(signature)) = output.functions.get(name).map(|&entry| output.signature(entry))
        {
            site.add_attributes(&signature);
        }
    }

    pub fn promise_arguments(&mut self, site: &mut Site<'m>, opcode: &Token, is_intrinsic: bool) -> Read<()> {
        let is_tail = matches!(opcode.text, "tail" | "musttail");
        for (arg, attributes) in site.args.iter_mut().zip(&site.parameters) {
            let promises = self.module.promises(attributes, &Attributes::default())?;
            arg.parts = self.promised(&arg.parts, &arg.scalars, &promises);
            // `tail` promises that the callee leaves the caller's stack alone.
            let is_used = Access::of(attributes).and(Effects::of(&site.attributes).arguments) != Access::NONE;
            let is_allowed = attributes.has("byval") || (is_intrinsic && !site.callee.text.starts_with("llvm.mem"));
            if is_tail
                && is_used
                && !is_allowed
                && arg.parts.iter().any(|&part| self.is_on_stack(part, self.frame.scope))
            {
                self.claim("hands a stack object to a `tail` call");
                self.excuse("a stack object is handed to a `tail` call, which may not use it");
            }
        }
        Ok(())
    }

    /// Says whether a recursive call gets one more copy of its callee. If not, a run that gets there shows nothing.
    fn admit_recursion(&mut self, site: &Site) -> bool {
        if site.attributes.has("norecurse") {
            self.code.promise(Imm(0), format!("`@{}` is `norecurse`, and calls itself", site.callee.text));
        }
        let repeats = self.frame.path.len() - self.frame.path.iter().collect::<FxHashSet<_>>().len();
        self.recursive_calls += 1;
        let is_admitted = repeats < RECURSION_DEPTH && self.recursive_calls <= RECURSIVE_CALLS;
        if !is_admitted {
            self.code.limit(Imm(0), "recursion goes deeper than it is followed");
        }
        is_admitted
    }

    fn inline(&mut self, site: &Site<'m>, signature: Signature<'m>, body: usize) -> Read<Parts> {
        let (code, at) = (self.code, site.callee);
        let is_recursive = self.frame.path.contains(&body);
        if (is_recursive && !self.role.owns_memory()) || self.frame.path.len() == limits::CALL_DEPTH {
            return Err(unsupported(at, format!("recursion, or a call as deep as this one to `@{}`,", at.text)));
        }
        if is_recursive && !self.admit_recursion(site) {
            return Ok(site.result.iter().map(|_| Imm(0)).collect());
        }
        let wanted = signature.parameters.iter().map(|parameter| parameter.of.scalars(at)).collect::<Read<Vec<_>>>()?;
        if !site.args.iter().map(|arg| &arg.scalars).eq(&wanted) || signature.result.scalars(at)? != site.result {
            return Err(unsupported(at, "a call whose types are not its callee's"));
        }
        for (part, of, attributes) in site.scalars() {
            // The copy of a `byval` argument is the caller's doing.
            if let Some(bytes) = self.module.pointee_bytes(attributes, "byval")? {
                self.note(part, of, Act::Accesses { access: Access::READ, bytes: Imm(bytes) });
            }
        }
        let (start, after) = (code.continuation(), code.continuation());
        let result: Vec<_> = site.result.iter().map(|_| code.register()).collect();
        code.end(Terminator::Jump(start));
        code.block.set(after);
        let parts = result.iter().map(|&reg| reg.into()).collect();
        let arguments = site.args.iter().map(|arg| arg.parts.clone()).collect();
        let path = self.frame.path.iter().copied().chain([body]).collect();
        let (attributes, parameters) = (site.attributes.clone(), site.parameters.clone());
        let caller =
            Caller { scope: self.frame.scope, after, result, attributes, parameters, handler: self.frame.handler };
        self.calls.push(Call { signature, body, arguments, start, caller: Some(caller), path });
        Ok(parts)
    }
}
