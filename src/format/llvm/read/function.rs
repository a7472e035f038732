//! A function's blocks, phis and terminators, and the bodies that are inlined into it.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Read;
use super::attributes::{Attributes, Signature};
use super::exceptions::Handler;
use super::floats::FloatFlags;
use super::lex::{Cursor, Kind, Token, readable};
use super::reader::Reader;
use super::types::{Scalars, Type};
use super::values::{Local, Parts};
use crate::kernel::{BlockId, Kernel, Line, Operand, Reg, Terminator};

pub const LOOPS_END: &str = "promises that its loops end";

/// A call whose body is still to be read.
pub struct Call<'m> {
    pub signature: Signature<'m>,
    pub body: usize,
    pub arguments: Vec<Parts>,
    /// The block where the body begins.
    pub start: BlockId,
    /// `None` for the function itself.
    pub caller: Option<Caller<'m>>,
    /// The bodies of the calls in progress, this one's included.
    pub path: Rc<[usize]>,
}

/// The place that an inlined function is called from.
pub struct Caller<'m> {
    pub scope: usize,
    /// Where a `ret` leads, and the registers that take the result.
    pub after: BlockId,
    pub result: Vec<Reg>,
    /// Those of the call together with those of the callee.
    pub attributes: Attributes<'m>,
    pub parameters: Vec<Attributes<'m>>,
    pub handler: Option<Handler>,
}

struct Label<'m> {
    start: BlockId,
    first_mention: &'m Token<'m>,
    /// The block that holds its terminator, once that has been read.
    end: Option<BlockId>,
    predecessors: FxHashSet<BlockId>,
}

struct Phi<'m> {
    block: BlockId,
    of: Type,
    /// Each predecessor writes these.
    incoming: Vec<Reg>,
    values: Cursor<'m>,
}

/// The names of one body, and what holds in all of it.
#[derive(Default)]
pub struct Frame<'m> {
    pub locals: FxHashMap<Cow<'m, str>, Local<'m>>,
    pub path: Rc<[usize]>,
    pub scope: usize,
    pub attributes: Attributes<'m>,
    pub float_flags: FloatFlags,
    /// Whether null is an address like any other, in address space 0 too.
    pub is_null_valid: bool,
    /// The argument that is marked `returned`, and whether it is `noundef`.
    pub returned: Option<(Parts, bool)>,
    /// Whether one of its loops has `llvm.loop.mustprogress`.
    has_ending_loop: bool,
    labels: FxHashMap<String, Label<'m>>,
    phis: Vec<Phi<'m>>,
    /// What the names of its blocks start with.
    prefix: String,
    /// The number of the next value or block that has no name.
    next_number: u64,
    /// The block that is being read.
    pub current: Option<BlockId>,
    /// Where an exception goes. `None` is out of the function that is checked.
    pub handler: Option<Handler>,
    current_name: String,
}

/// Whether some path leads from a block back to it.
fn has_cycle(labels: &FxHashMap<BlockId, &Label>) -> bool {
    let mut successors = FxHashMap::<BlockId, usize>::default();
    for from in labels.values().flat_map(|label| &label.predecessors) {
        *successors.entry(*from).or_default() += 1;
    }
    // Take away the blocks that lead nowhere, until there are none.
    let mut ends: Vec<BlockId> = labels.keys().copied().filter(|block| !successors.contains_key(block)).collect();
    while let Some(end) = ends.pop() {
        for from in &labels[&end].predecessors {
            let left = successors.entry(*from).or_default();
            *left -= 1;
            if *left == 0 {
                ends.push(*from);
            }
        }
    }
    successors.values().any(|&left| left > 0)
}

impl<'m> Reader<'m> {
    pub fn body(&mut self, call: &Call<'m>) -> Read<()> {
        let (code, signature) = (self.code, &call.signature);
        let prefix = if call.caller.is_some() { readable(signature.name.text) + "." } else { String::new() };
        self.frame = Frame { prefix, path: call.path.clone(), ..Frame::default() };
        let cursor = &mut self.module.cursor(call.body);
        code.block.set(call.start);
        code.line.set(Line::new(signature.name.line as usize));
        // The parameters take their numbers before the first block does, and their code may go on in another.
        self.enter_function(call)?;
        let entered = code.block.get();
        self.enter_block(cursor, Some(call.start))?;
        code.block.set(entered);
        loop {
            let start = cursor.position;
            let has_ended = self.statement(cursor, call)?;
            self.spend(cursor.position - start + call.path.len(), cursor.peek())?;
            while cursor.eat("uselistorder") {
                cursor.skip_statement()?;
            }
            if has_ended && cursor.peek().is("}") {
                return self.finish_frame();
            }
            if has_ended {
                self.enter_block(cursor, None)?;
            }
        }
    }

    /// Defines a parameter or a result. One that has no name gets the next number.
    pub fn define_next(&mut self, name: Option<&'m Token<'m>>, at: &Token, scalars: Scalars, parts: Parts) -> Read<()> {
        let text = name.map_or_else(|| self.frame.next_number.to_string().into(), |name| Cow::from(name.text));
        self.note_number(&text);
        self.define(text, name.unwrap_or(at), scalars, parts)
    }

    fn label(&mut self, name: &str, at: &'m Token<'m>, start: Option<BlockId>) -> &mut Label<'m> {
        let (code, Frame { labels, prefix, .. }) = (self.code, &mut self.frame);
        labels.entry(name.into()).or_insert_with(|| {
            let start = start.unwrap_or_else(|| code.new_block(""));
            code.kernel.borrow_mut().blocks[start].name = format!("{prefix}{}", readable(name)).into();
            Label { start, first_mention: at, end: None, predecessors: FxHashSet::default() }
        })
    }

    fn note_number(&mut self, name: &str) {
        self.frame.next_number = name.parse::<u32>().map_or(self.frame.next_number, |number| u64::from(number) + 1);
    }

    fn enter_block(&mut self, cursor: &mut Cursor<'m>, start: Option<BlockId>) -> Read<()> {
        let at = cursor.peek();
        let name = if at.kind == Kind::Label { cursor.take().text.into() } else { self.frame.next_number.to_string() };
        self.note_number(&name);
        let label = self.label(&name, at, start);
        if label.end.replace(label.start).is_some() {
            return Err(at.error(format!("block `{name}` is defined twice")).into());
        }
        let start = label.start;
        self.frame.current = Some(start);
        self.frame.current_name = name;
        self.code.block.set(start);
        Ok(())
    }

    pub fn successor(&mut self, cursor: &mut Cursor<'m>) -> Read<BlockId> {
        cursor.expect("label")?;
        let (name, from) = (cursor.of_kind(Kind::Local, "a block")?, self.frame.current);
        let label = self.label(name.text, name, None);
        label.predecessors.extend(from);
        if label.start == Kernel::ENTRY {
            return Err(name.error("nothing may branch to the entry block").into());
        }
        Ok(label.start)
    }

    /// Reads one instruction, and says whether it ends its block.
    fn statement(&mut self, cursor: &mut Cursor<'m>, call: &Call<'m>) -> Read<bool> {
        let code = self.code;
        code.line.set(Line::new(cursor.peek().line as usize));
        if cursor.peek().text.starts_with("#dbg_") {
            cursor.take();
            cursor.skip_statement()?;
            return Ok(false);
        }
        let name = (cursor.peek().kind == Kind::Local).then(|| cursor.take());
        if name.is_some() {
            cursor.expect("=")?;
        }
        code.stem.replace(name.map_or("t".into(), |name| readable(name.text).into()));
        let opcode = cursor.of_kind(Kind::Word, "an instruction")?;
        let terminator = if opcode.is("invoke") {
            let ((scalars, parts), terminator) = self.invoke(opcode, cursor)?;
            if name.is_some() || !scalars.is_empty() {
                self.define_next(name, opcode, scalars, parts)?;
            }
            Some(terminator)
        } else {
            self.terminator(opcode, cursor, call)?
        };
        if let Some(terminator) = terminator {
            let hints = self.module.trailer(cursor)?.get("!llvm.loop");
            if self.node_items(hints).iter().any(|hint| self.module.node_title(hint) == Some("llvm.loop.mustprogress"))
            {
                (self.frame.has_ending_loop, self.must_progress) = (true, true);
            }
            self.probe_branch(&self.frame.current_name, &terminator);
            code.end(terminator);
            let name = std::mem::take(&mut self.frame.current_name);
            self.label(&name, opcode, None).end = Some(code.block.get());
            return Ok(true);
        }
        let (scalars, parts) = if opcode.is("phi") { self.phi(cursor)? } else { self.instruction(opcode, cursor)? };
        self.module.trailer(cursor)?;
        self.probe_value(name, &parts);
        if name.is_some() || !scalars.is_empty() {
            self.define_next(name, opcode, scalars, parts)?;
        }
        Ok(false)
    }

    fn terminator(&mut self, opcode: &Token, cursor: &mut Cursor<'m>, call: &Call<'m>) -> Read<Option<Terminator>> {
        let code = self.code;
        Ok(Some(match opcode.text {
            "br" if cursor.peek().is("label") => Terminator::Jump(self.successor(cursor)?),
            "br" => {
                let (condition, _) = self.scalar(cursor)?;
                cursor.expect(",")?;
                let taken = self.successor(cursor)?;
                cursor.expect(",")?;
                Terminator::branch(condition, taken, self.successor(cursor)?)
            }
            "switch" => {
                let (value, of) = self.scalar(cursor)?;
                cursor.expect(",")?;
                let (default, mut cases) = (self.successor(cursor)?, Vec::new());
                cursor.expect("[")?;
                while !cursor.eat("]") {
                    let at = *cursor;
                    let (Operand::Imm(case), _) = self.scalar(cursor)? else {
                        return Err(at.expected("a case").into());
                    };
                    cursor.expect(",")?;
                    cases.push((case, self.successor(cursor)?));
                }
                Terminator::Switch { value, width: of.width, cases, default }
            }
            "ret" => {
                let scalars = call.signature.result.scalars(opcode)?;
                let value = if cursor.eat("void") { None } else { Some(self.typed(cursor)?) };
                if value.as_ref().map_or(&[][..], |value| &value.scalars) != &scalars[..] {
                    return Err(opcode.error("this is not the type that the function returns").into());
                }
                self.leave_function(value.map_or_else(Parts::new, |value| value.parts), &scalars, call)?
            }
            "resume" => self.resume(opcode, cursor)?,
            "indirectbr" => self.indirect_branch(opcode, cursor, call.signature.name)?,
            "unreachable" => {
                code.unreachable();
                Terminator::Exit
            }
            _ => return Ok(None),
        }))
    }

    fn phi(&mut self, cursor: &mut Cursor<'m>) -> Read<(Scalars, Parts)> {
        let (code, flags) = (self.code, Attributes::before_type(cursor)?);
        let of = self.module.read_type(cursor)?;
        let scalars = of.scalars(cursor.peek())?;
        let incoming: Vec<Reg> = scalars.iter().map(|_| code.register()).collect();
        let mut parts = Parts::new();
        for (&reg, &of) in incoming.iter().zip(&scalars) {
            parts.push(self.passed_on(&flags, of, code.copy_of(reg.into(), of.width).into()));
        }
        self.frame.phis.extend(self.frame.current.map(|block| Phi { block, of, incoming, values: *cursor }));
        Ok((scalars, parts))
    }

    /// Writes the copies that feed each phi, and checks that every name is defined.
    fn finish_frame(&mut self) -> Read<()> {
        let (code, labels) = (self.code, std::mem::take(&mut self.frame.labels));
        let missing = labels.values().filter(|label| label.end.is_none()).map(|label| label.first_mention);
        if let Some(name) = missing.min_by_key(|name| name.line) {
            return Err(name.error(format!("there is no block `%{}`", name.text)).into());
        }
        let by_start: FxHashMap<BlockId, &Label> = labels.values().map(|label| (label.start, label)).collect();
        let must_progress =
            self.frame.has_ending_loop || self.frame.attributes.has_any(&["mustprogress", "willreturn"]);
        if must_progress && self.role.is_paired() && has_cycle(&by_start) {
            self.claim(LOOPS_END);
        }
        for Phi { block, of, incoming, values: mut cursor } in std::mem::take(&mut self.frame.phis) {
            let (at, mut unfed) = (cursor.peek(), by_start[&block].predecessors.clone());
            let scalars = of.scalars(at)?;
            code.line.set(Line::new(at.line as usize));
            while cursor.peek().is("[") {
                let mut value = cursor;
                value.take();
                cursor.skip()?;
                let name = self.module.cursor(cursor.position - 2).of_kind(Kind::Local, "a block")?;
                let from = labels.get(name.text).filter(|from| by_start[&block].predecessors.contains(&from.start));
                let from = from.ok_or_else(|| name.error(format!("`%{}` does not lead to this phi", name.text)))?;
                if unfed.remove(&from.start) {
                    code.block.set(from.end.unwrap_or(from.start));
                    let parts = self.value(&of, &mut value)?;
                    for ((&to, part), &of) in incoming.iter().zip(parts).zip(&scalars) {
                        self.lose_track(part, of);
                        code.assign(to, part, of.width);
                    }
                }
                cursor.eat(",");
            }
            if let Some(&from) = unfed.iter().min() {
                let name = code.kernel.borrow().blocks[from].name.clone();
                return Err(at.error(format!("this phi has no value for `%{name}`")).into());
            }
        }
        let missing = self.frame.locals.values().filter_map(|local| local.awaited);
        match missing.min_by_key(|name| name.line) {
            Some(name) => Err(name.error(format!("there is no value `%{}`", name.text)).into()),
            None => Ok(()),
        }
    }
}
