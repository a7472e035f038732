//! A function's blocks, phis and terminators, and the bodies that are inlined into it.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::attributes::{Attributes, Signature};
use super::code::Code;
use super::lex::{Cursor, Kind, Token, readable};
use super::module::{Entry, Module};
use super::types::{Scalars, Type};
use super::values::{Local, Parts};
use super::{Function, Launch, Read, Refusal, Role, Traits, unsupported};
use crate::analysis::Liveness;
use crate::kernel::{BlockId, BufferId, Interface, Kernel, Line, Op, OpKind, Opcode, Operand, Reg, Terminator, limits};

/// Tokens and scalars that one function may take to read. Inlining reads a body once for each call.
const WORK: usize = 20_000_000;

/// A call whose body is still to be read.
pub struct Call<'m> {
    pub signature: Signature<'m>,
    pub body: usize,
    pub arguments: Vec<Parts>,
    /// The block where the body begins.
    pub start: BlockId,
    /// Where a `ret` leads, and the registers that take the result. `None` for the function itself.
    pub after: Option<(BlockId, Vec<Reg>)>,
    /// The bodies of the calls in progress, this one's included.
    pub path: Rc<[usize]>,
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

/// The names of one body.
#[derive(Default)]
pub struct Frame<'m> {
    pub locals: FxHashMap<&'m str, Local<'m>>,
    pub path: Rc<[usize]>,
    labels: FxHashMap<String, Label<'m>>,
    phis: Vec<Phi<'m>>,
    /// What the names of its blocks start with.
    prefix: String,
    /// The number of the next value or block that has no name.
    next_number: u64,
    /// The block that is being read.
    current: Option<BlockId>,
    current_name: String,
}

pub struct Reader<'m> {
    pub module: &'m Module<'m>,
    pub code: &'m Code,
    pub role: Role<'m>,
    pub launch: Launch,
    pub frame: Frame<'m>,
    pub calls: Vec<Call<'m>>,
    /// The globals that this function has mentioned.
    pub globals: FxHashMap<&'m str, Operand>,
    /// Those whose first values are still to be read.
    pub unfilled: Vec<(BufferId, Type, Cursor<'m>)>,
    /// How many slots of its list of calls a lane has filled.
    pub slots_used: Option<Reg>,
    pub lane_count: Option<Operand>,
    /// How many constants the one that is being read lies in.
    pub nesting: usize,
    work: usize,
    /// The size of each alloca, by its pointer.
    pub stack_objects: FxHashMap<Operand, u64>,
    pub traits: Traits,
    pub warp_size: u32,
    /// Whether function attributes let a pass change the results of float arithmetic.
    pub has_loose_floats: bool,
    pub doubt: Option<String>,
}

impl Module<'_> {
    /// The function `name`, which the module has to define.
    pub fn function(&self, name: &str, role: Role) -> Result<Function, Refusal> {
        let Some(&entry @ Entry { body: Some(body), .. }) = self.functions.get(name) else {
            return Err(Refusal::Unsupported {
                line: Line::default(),
                message: format!("there is no function `{name}`"),
            });
        };
        let is_source = matches!(role, Role::Source);
        let code = Code::new(is_source);
        let signature = self.signature(entry)?;
        let at = signature.name;
        if self.layout.big_endian {
            return Err(unsupported(at, "a big-endian target"));
        }
        let launch = if let Role::Target(launch) = role { launch.clone() } else { Launch::new(name) };
        let features = signature.attributes.text("target-features").unwrap_or("");
        let mut reader = Reader {
            module: self,
            code: &code,
            role,
            launch,
            frame: Frame::default(),
            calls: Vec::new(),
            globals: FxHashMap::default(),
            unfilled: Vec::new(),
            slots_used: None,
            lane_count: None,
            warp_size: if self.triple.starts_with("nvptx") || features.contains("+wavefrontsize32") { 32 } else { 64 },
            nesting: 0,
            work: 0,
            has_loose_floats: false,
            doubt: None,
            stack_objects: FxHashMap::default(),
            traits: Traits::default(),
        };
        if !matches!(role, Role::Target(_)) {
            reader.plan_launch(&signature, is_source)?;
        }
        let start = code.new_block("entry");
        code.line.set(Line::new(at.line as usize));
        let arguments = reader.arguments(&signature)?;
        reader.calls.push(Call { signature, body, arguments, start, after: None, path: [body].into() });
        while let Some(call) = reader.calls.pop() {
            reader.body(&call)?;
        }
        reader.fill_globals()?;
        if reader.has_loose_floats && code.kernel.borrow().ops().any(computes_floats) {
            reader.doubt(|| "the function's attributes relax floating-point arithmetic".into());
        }
        reader.traits.rewrites_floats = code.rewrites_floats.get();
        reader.traits.float_types = code.float_types.get();
        let Reader { launch, doubt, traits, .. } = reader;
        let mut kernel = code.kernel.replace(Kernel::new(Interface::new("", 1)));
        kernel.interface = launch.interface.clone();
        kernel.verify().map_err(|error| unsupported(at, format!("a function where {error}")))?;
        check_dominance(&kernel, at)?;
        Ok(Function { kernel, launch, doubt, traits })
    }
}

fn computes_floats(op: &Op) -> bool {
    matches!(op.kind, OpKind::Compute { opcode, .. } if opcode.is_float())
}

/// A register that is live at the start is used on some path that does not define it.
fn check_dominance(kernel: &Kernel, at: &Token) -> Read<()> {
    if kernel.blocks.len() * kernel.registers.len() > 1 << 30 {
        return Err(unsupported(at, "a function with more than 2^30 pairs of a block and a value"));
    }
    let Some(reg) = Liveness::of(kernel).live_in[Kernel::ENTRY].minimum().map(Reg::new) else { return Ok(()) };
    let definition = kernel.ops().find(|op| op.dest() == Some(reg.into())).and_then(|op| op.line.number());
    let mut error = at.error(format!("`%{}` does not dominate all its uses", kernel.registers[reg]));
    (error.line, error.column) = definition.map_or((error.line, error.column), |line| (line, 1));
    Err(error.into())
}

impl<'m> Reader<'m> {
    pub fn doubt(&mut self, why: impl FnOnce() -> String) {
        self.doubt.get_or_insert_with(why);
    }

    /// Counts tokens or scalars that were read, and refuses a function that has grown too large.
    pub fn spend(&mut self, work: usize, at: &Token) -> Read<()> {
        self.work += work;
        let kernel = self.code.kernel.borrow();
        let sizes = [
            (kernel.blocks.len(), limits::BLOCKS, "blocks"),
            (kernel.registers.len(), limits::REGISTERS, "values"),
            (self.code.operations.get(), limits::OPERATIONS, "operations"),
            (self.work, WORK, "tokens and scalars"),
        ];
        let passed = sizes.into_iter().find(|(size, limit, _)| size > limit);
        passed.map_or(Ok(()), |(_, limit, what)| {
            Err(unsupported(at, format!("a function that inlines to over {limit} {what}")))
        })
    }

    fn body(&mut self, call: &Call<'m>) -> Read<()> {
        let (code, signature) = (self.code, &call.signature);
        let prefix = call.after.as_ref().map_or(String::new(), |_| readable(signature.name.text) + ".");
        self.frame = Frame { prefix, path: call.path.clone(), ..Frame::default() };
        let cursor = &mut self.module.cursor(call.body);
        let unnamed = |name: Option<&Token>| name.is_none_or(|name| name.text.parse::<u64>().is_ok());
        self.frame.next_number = signature.parameters.iter().filter(|one| unnamed(one.name)).count() as u64;
        self.enter_block(cursor, Some(call.start))?;
        code.line.set(Line::new(signature.name.line as usize));
        self.enter_function(call)?;
        loop {
            let start = cursor.position;
            let ended = self.statement(cursor, call)?;
            self.spend(cursor.position - start, cursor.peek())?;
            match ended {
                true if cursor.peek().is("}") => return self.finish_frame(),
                true => self.enter_block(cursor, None)?,
                false => {}
            }
        }
    }

    fn enter_function(&mut self, call: &Call<'m>) -> Read<()> {
        let (signature, at) = (&call.signature, call.signature.name);
        let modes = ["denormal-fp-math", "denormal-fp-math-f32"].map(|name| signature.attributes.text(name));
        let unsafe_math = ["unsafe-fp-math", "no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math"];
        if modes.into_iter().flatten().any(|mode| !mode.starts_with("ieee"))
            || unsafe_math.iter().any(|name| signature.attributes.text(name) == Some("true"))
        {
            self.has_loose_floats = true;
        }
        for (parameter, argument) in signature.parameters.iter().zip(&call.arguments) {
            let scalars = parameter.of.scalars(at)?;
            let mut parts = self.promised(argument, &scalars, &parameter.attributes)?;
            if let ([pointer], [scalar]) = (&mut parts[..], &scalars[..]) {
                *pointer = self.by_value(*pointer, scalar.width, &parameter.attributes, at)?;
            }
            if call.after.is_some() && parameter.attributes.has("noalias") {
                self.launch.may_alias.clear();
            }
            if parameter.attributes.has("dead_on_return") {
                self.doubt(|| "a `dead_on_return` argument lets a pass drop stores".into());
            }
            if let Some(name) = parameter.name {
                self.define(name, scalars, parts)?;
            }
        }
        Ok(())
    }

    pub fn promised(&self, parts: &[Operand], scalars: &Scalars, attributes: &Attributes) -> Read<Parts> {
        parts.iter().zip(scalars).map(|(&part, &of)| self.module.promised(self.code, part, of, attributes)).collect()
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

    fn target(&mut self, cursor: &mut Cursor<'m>) -> Read<BlockId> {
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
        if cursor.peek().text.starts_with("#dbg_") || cursor.peek().is("uselistorder") {
            cursor.take();
            cursor.skip_statement()?;
            return Ok(false);
        }
        let name = (cursor.peek().kind == Kind::Local).then(|| cursor.take());
        if let Some(name) = name {
            cursor.expect("=")?;
            self.note_number(name.text);
        }
        code.stem.replace(name.map_or("t".into(), |name| readable(name.text).into()));
        let opcode = cursor.of_kind(Kind::Word, "an instruction")?;
        if let Some(terminator) = self.terminator(opcode, cursor, call)? {
            self.module.trailer(cursor)?;
            code.end(terminator);
            let name = std::mem::take(&mut self.frame.current_name);
            self.label(&name, opcode, None).end = Some(code.block.get());
            return Ok(true);
        }
        let (scalars, parts) = if opcode.is("phi") { self.phi(cursor)? } else { self.instruction(opcode, cursor)? };
        self.module.trailer(cursor)?;
        match name {
            Some(name) => self.define(name, scalars, parts)?,
            None => self.frame.next_number += u64::from(!scalars.is_empty()),
        }
        Ok(false)
    }

    fn terminator(&mut self, opcode: &Token, cursor: &mut Cursor<'m>, call: &Call<'m>) -> Read<Option<Terminator>> {
        let code = self.code;
        Ok(Some(match opcode.text {
            "br" if cursor.peek().is("label") => Terminator::Jump(self.target(cursor)?),
            "br" => {
                let (condition, _) = self.scalar(cursor)?;
                cursor.expect(",")?;
                let taken = self.target(cursor)?;
                cursor.expect(",")?;
                Terminator::branch(condition, taken, self.target(cursor)?)
            }
            "switch" => {
                let (value, of) = self.scalar(cursor)?;
                cursor.expect(",")?;
                let (default, mut cases) = (self.target(cursor)?, Vec::new());
                cursor.expect("[")?;
                while !cursor.eat("]") {
                    let at = *cursor;
                    let (Operand::Imm(case), _) = self.scalar(cursor)? else {
                        return Err(at.expected("a case").into());
                    };
                    cursor.expect(",")?;
                    cases.push((case, self.target(cursor)?));
                }
                Terminator::Switch { value, width: of.width, cases, default }
            }
            "ret" => {
                let scalars = call.signature.result.scalars(opcode)?;
                let value = if cursor.eat("void") { None } else { Some(self.typed(cursor)?) };
                if value.as_ref().map_or(&[][..], |value| &value.scalars) != &scalars[..] {
                    return Err(opcode.error("this is not the type that the function returns").into());
                }
                let parts = value.map_or_else(Parts::new, |value| value.parts);
                let parts = self.promised(&parts, &scalars, &call.signature.prefix)?;
                let Some((after, result)) = &call.after else {
                    parts.first().inspect(|_| self.observe_result(&parts));
                    return Ok(Some(Terminator::Exit));
                };
                result.iter().zip(parts).zip(scalars).for_each(|((&reg, part), of)| code.assign(reg, part, of.width));
                Terminator::Jump(*after)
            }
            "unreachable" => {
                code.assume(Operand::Imm(0));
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
        let copies = incoming
            .iter()
            .zip(&scalars)
            .map(|(&reg, &of)| self.passed_on(&flags, of, code.op(Opcode::Mov, of.width, [reg.into()])));
        let parts = copies.collect();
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
        for Phi { block, of, incoming, values: mut cursor } in std::mem::take(&mut self.frame.phis) {
            let (at, mut unfed) = (cursor.peek(), by_start[&block].predecessors.clone());
            let widths: SmallVec<[u8; 4]> = of.scalars(at)?.iter().map(|scalar| scalar.width).collect();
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
                    incoming
                        .iter()
                        .zip(parts)
                        .zip(&widths)
                        .for_each(|((&to, part), &width)| code.assign(to, part, width));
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
