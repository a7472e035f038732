//! Calls to functions that have a body, and to those that are only declared.
//!
//! A declared function that may write memory is an event: its number and arguments go to the lane's list of
//! calls, and its result is the next word of an input buffer. One that writes nothing may be moved, merged or
//! dropped, so it is no event, and its result is a hash of its arguments. In a plain function, an event that may
//! touch any memory also sees the start of each global that other modules can name, and then changes it.

use super::attributes::{Attributes, Signature};
use super::function::{Call, Reader};
use super::instructions::Made;
use super::launch::Callee;
use super::lex::{Cursor, Kind, Token, readable};
use super::memory::offset_bits;
use super::types::{Class, Scalar, Scalars};
use super::values::{Parts, Typed, another_type};
use super::{Launch, Read, unsupported};
use crate::kernel::{Location, Op, Opcode::*, Operand, Operand::Imm, Size, Space, Terminator, limits};

/// The 32-bit answers that declared functions give, in turn.
const ANSWERS: u64 = 64;

/// C functions whose meaning LLVM knows, so that it may fold them or turn one into another.
const LIBRARY: &str = "abs labs llabs ffs ffsl ffsll fls isascii isdigit toascii atoi atol atoll bcmp bcopy bzero \
    memchr memrchr memcmp memcpy memccpy memmove mempcpy memset malloc calloc realloc free printf fprintf sprintf \
    snprintf puts putchar fputs fputc fwrite stpcpy stpncpy strcat strchr strcmp strcpy strcspn strdup strlen strncat \
    strncmp strncpy strnlen strpbrk strrchr strspn strstr strtol strtoul acos acosh asin asinh atan atan2 atanh cbrt \
    ceil copysign cos cosh erf exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp log \
    log10 log1p log2 logb modf nearbyint pow remainder rint round roundeven sin sincos sinh sqrt tan tanh trunc";

fn is_library(name: &str) -> bool {
    LIBRARY.split(' ').any(|known| matches!(name.strip_prefix(known), Some("" | "f" | "l")))
}

/// Debug information and hints, whose operands need not be values.
const IGNORED: [&str; 4] = ["llvm.dbg.", "llvm.experimental.noalias.", "llvm.pseudoprobe", "llvm.codeview."];

/// One call, once its arguments have been read.
pub struct Site<'m> {
    pub callee: &'m Token<'m>,
    pub args: Vec<Typed>,
    pub result: Scalars,
    /// Those of the call and of the callee, fast-math flags and the result's attributes included.
    pub attributes: Attributes<'m>,
}

impl Site<'_> {
    /// Whether its attributes leave it no more than reading memory, and then whether it may touch any.
    fn memory_effects(&self) -> (bool, bool) {
        let attributes = &self.attributes;
        let words = attributes.arguments("memory");
        let has = |word| words.iter().flatten().any(|token| token.is(word));
        let only_reads =
            attributes.has_any(&["readnone", "readonly"]) || (words.is_some() && !has("write") && !has("readwrite"));
        let keeps_out = attributes.has_any(&["readnone", "inaccessiblememonly"])
            || words.is_some_and(|words| {
                words.iter().all(|word| word.is("none")) || (words.len() == 2 && words[0].text == "inaccessiblemem")
            });
        (only_reads, !keeps_out)
    }
}

impl<'m> Reader<'m> {
    pub fn call(&mut self, cursor: &mut Cursor<'m>) -> Read<Made> {
        let module = self.module;
        let (prefix, result) = (Attributes::before_type(cursor)?, module.read_type(cursor)?);
        let callee = cursor.take();
        if callee.kind != Kind::Global {
            return Err(unsupported(callee, if callee.is("asm") { "inline assembly" } else { "an indirect call" }));
        }
        if IGNORED.iter().any(|ignored| callee.text.starts_with(ignored)) {
            return Ok(Made::default());
        }
        let result = result.scalars(callee)?;
        if callee.text.starts_with("llvm.read_register.") {
            self.traits.knows_lanes = true;
            return Ok((result.clone(), self.read_register(callee, &result, *cursor)?));
        }
        let entry = module.functions.get(&readable(callee.text)).copied();
        let signature = entry.map(|entry| module.signature(entry)).transpose()?;
        self.spend(entry.map_or(0, |entry| entry.body.unwrap_or(entry.attributes) - entry.start), callee)?;
        let (mut args, mut returned) = (Vec::new(), None);
        cursor.expect("(")?;
        while cursor.next_item(")")? {
            let (of, mut attributes) = (module.read_type(cursor)?, Attributes::before_value(cursor)?);
            if let Some(parameter) = signature.as_ref().and_then(|signature| signature.parameters.get(args.len())) {
                attributes = attributes.and(&parameter.attributes);
            }
            let arg = self.of_type(of, cursor)?;
            let parts = self.promised(&arg.parts, &arg.scalars, &attributes)?;
            returned = returned.or(attributes.has("returned").then(|| parts.clone()));
            args.push(Typed { parts, ..arg });
        }
        let mut attributes = module.trailer(cursor)?.and(&prefix);
        if let Some(signature) = &signature {
            attributes = attributes.and(&signature.attributes);
            // Newer tools declare each id with its range. That always holds, and would pass for a change to the code.
            if !(callee.text.starts_with("llvm.") && args.is_empty()) {
                attributes = attributes.and(&signature.prefix);
            }
        }
        if attributes.has("[") && callee.text != "llvm.assume" {
            return Err(unsupported(callee, "an operand bundle"));
        }
        let site = Site { callee, args, result, attributes };
        let parts = match (signature, entry.and_then(|entry| entry.body)) {
            (Some(signature), Some(body)) => self.inline(&site, signature, body)?,
            _ if callee.text.starts_with("llvm.") || callee.text.starts_with("warpcheck.") => self.intrinsic(&site)?,
            (Some(_), None) => self.declared(&site, returned)?,
            (None, _) if module.globals.contains_key(callee.text) => {
                return Err(unsupported(callee, "a call to an alias"));
            }
            (None, _) => return Err(callee.error(format!("there is no function `@{}`", callee.text)).into()),
        };
        if parts.len() != site.result.len() {
            return Err(another_type(callee));
        }
        let parts = self.promised(&parts, &site.result, &site.attributes)?;
        Ok((site.result, parts))
    }

    fn inline(&mut self, site: &Site<'m>, signature: Signature<'m>, body: usize) -> Read<Parts> {
        let (code, at) = (self.code, site.callee);
        if self.frame.path.contains(&body) || self.frame.path.len() == limits::CALL_DEPTH {
            return Err(unsupported(at, format!("recursion, or a call as deep as this one to `@{}`,", at.text)));
        }
        let wanted = signature.parameters.iter().map(|parameter| parameter.of.scalars(at)).collect::<Read<Vec<_>>>()?;
        if !site.args.iter().map(|arg| &arg.scalars).eq(&wanted) || signature.result.scalars(at)? != site.result {
            return Err(unsupported(at, "a call whose types are not its callee's"));
        }
        let (start, after) = (code.continuation(), code.continuation());
        let result: Vec<_> = site.result.iter().map(|_| code.register()).collect();
        code.end(Terminator::Jump(start));
        code.block.set(after);
        let parts = result.iter().map(|&reg| reg.into()).collect();
        let arguments = site.args.iter().map(|arg| arg.parts.clone()).collect();
        let path = self.frame.path.iter().copied().chain([body]).collect();
        self.calls.push(Call { signature, body, arguments, start, after: Some((after, result)), path });
        Ok(parts)
    }

    fn declared(&mut self, site: &Site<'m>, returned: Option<Parts>) -> Read<Parts> {
        let name = site.callee.text;
        if is_library(name) {
            self.doubt(|| format!("LLVM knows what `{name}` does, and may use that"));
        }
        if returned.is_none() && site.result.iter().any(|scalar| scalar.class == Class::Pointer) {
            return Err(unsupported(site.callee, format!("a pointer from the declared function `@{name}`")));
        }
        let (only_reads, touches_memory) = site.memory_effects();
        self.traits.exposes_memory |= touches_memory;
        let parts = if only_reads { self.hashed(site) } else { self.event(site)? };
        if site.attributes.has("noreturn") {
            self.stop();
        }
        Ok(returned.unwrap_or(parts))
    }

    /// Ends the lane. What follows in the block is never reached.
    pub fn stop(&self) {
        self.code.end(Terminator::Exit);
        self.code.block.set(self.code.continuation());
    }

    fn callee_number(&mut self, site: &Site, globals: usize) -> Operand {
        let arguments = site.args.iter().map(|arg| arg.parts.len()).sum();
        Imm(self.launch.callees.insert_full(Callee { name: readable(site.callee.text).into(), arguments, globals }).0
            as u64
            + 1)
    }

    /// The arguments in 64 bits. Of a pointer that is no argument's or global's, only the offset counts.
    fn observed_arguments(&self, site: &Site) -> Parts {
        let code = self.code;
        let observe = |(&part, of): (&Operand, &Scalar)| {
            let offset = || code.op(And, 64, [part, Imm((1 << offset_bits(of.width)) - 1)]);
            let is_private = if of.class == Class::Pointer { self.is_private(part, of.width) } else { Imm(0) };
            if is_private == Imm(0) {
                code.resize(part, of.width, 64)
            } else {
                code.select(64, is_private, offset(), part)
            }
        };
        site.args.iter().flat_map(|arg| arg.parts.iter().zip(&arg.scalars)).map(observe).collect()
    }

    /// A result that depends on the callee, its arguments and one input, and on nothing else.
    pub fn hashed(&mut self, site: &Site) -> Parts {
        let (code, seed) = (self.code, self.launch.shared_argument("declared.seed", 8));
        let op = |opcode, x, y| code.op(opcode, 64, [x, y]);
        let mix = |hash, part| {
            let product = op(Mul, op(Xor, hash, part), Imm(0x9e37_79b9_7f4a_7c15));
            op(Xor, product, op(Shr, product, Imm(32)))
        };
        let start = mix(seed, op(Shl, self.callee_number(site, 0), Imm(8)));
        let hash = self.observed_arguments(site).into_iter().fold(start, mix);
        // An even seed gives small results, which loops and indices can use.
        let range = code.select(64, op(And, seed, Imm(1)), Imm(u64::MAX), Imm(7));
        (1..).zip(&site.result).map(|(part, of)| code.op(And, of.width, [mix(hash, Imm(part)), range])).collect()
    }

    pub fn event(&mut self, site: &Site) -> Read<Parts> {
        let (code, at) = (self.code, site.callee);
        let op = |opcode, x, y| code.op(opcode, 32, [x, y]);
        if self.launch.calls.is_none() {
            let size = Size::WordsPerLane(2 * Launch::CALL_SLOTS);
            self.launch.calls = Some(self.launch.add_buffer("calls", Space::Global, size, at)?);
        }
        let used = *self.slots_used.get_or_insert_with(|| {
            let used = code.register();
            code.at_start(|| code.assign(used, Imm(0), 32));
            used
        });
        let is_restricted =
            ["memory", "argmemonly", "inaccessiblememonly", "inaccessiblemem_or_argmemonly", "writeonly"];
        let sees_globals =
            !self.launch.is_kernel && !at.text.starts_with("llvm.") && !site.attributes.has_any(&is_restricted);
        let globals = if sees_globals { self.exposed_globals() } else { Vec::new() };
        let callee = self.callee_number(site, globals.len());
        let mut slots: Parts = [callee].into_iter().chain(self.observed_arguments(site)).collect();
        for global in globals {
            let seen = code.result_of(|dest| Op::load(dest, global));
            code.push(Op::store(global, code.op(Not, global.width, [seen])));
            slots.push(seen);
        }
        let first = op(Add, op(Mul, Operand::Lane, Imm(Launch::CALL_SLOTS)), used.into());
        code.push(Op::binary(used, Add, used, slots.len() as u64));
        // A full list ends the run as undefined behaviour does, so that the input proves nothing.
        code.assume(op(Leu, used.into(), Imm(Launch::CALL_SLOTS)));
        for (slot, value) in (0..).zip(slots) {
            let to =
                Location { buffer: self.launch.calls, index: op(Add, first, Imm(slot)), width: 64, volatile: false };
            code.push(Op::store(to, value));
        }
        if site.result.is_empty() {
            return Ok(Parts::new());
        }
        let answers = match self.launch.shared.get("declared.results") {
            Some(&Operand::Address(known)) => known,
            _ => self.launch.add_buffer("declared.results", Space::Input, Size::Bytes(4 * ANSWERS), at)?,
        };
        self.launch.shared.insert("declared.results".into(), Operand::Address(answers));
        let answer = |(part, of): (u64, &Scalar)| {
            let turn = op(And, op(Add, op(Add, first, Operand::Lane), Imm(part)), Imm(ANSWERS - 1));
            code.resize_signed(code.result_of(|dest| Op::load(dest, Location::word(answers, turn))), 32, of.width)
        };
        Ok((0..).zip(&site.result).map(answer).collect())
    }
}
