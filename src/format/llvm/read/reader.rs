//! The state of reading one function, from its signature to a finished [`Source`].

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::aliasing::Aliasing;
use super::declared::Declared;
use super::function::{Call, Frame};
use super::globals::Globals;
use super::lex::Token;
use super::module::{Entry, Module};
use super::objects::Object;
use super::orderings::Orderings;
use super::pointers::Pointers;
use super::scopes::Scope;
use super::settle::{Deed, Exit};
use super::tokens::{TokenUse, extend_cycles};
use super::{Convention, Function, Read, Refusal, Role, Use, unsupported};
use crate::analysis::Liveness;
use crate::kernel::{BufferId, Kernel, Line, Open, Operand, Reg, Source};
use crate::lift::Code;

/// Tokens and scalars that one function may take to read. Inlining reads a body once for each call.
const WORK: usize = 20_000_000;

pub struct Reader<'m> {
    pub module: &'m Module<'m>,
    pub code: &'m Code,
    pub role: Role<'m>,
    pub convention: Convention,
    pub frame: Frame<'m>,
    /// The calls whose bodies are still to be read.
    pub calls: Vec<Call<'m>>,
    /// The function itself, and then each inlined call.
    pub scopes: Vec<Scope<'m>>,
    pub globals: Globals<'m>,
    /// The buffers whose sizes the code gives.
    pub objects: IndexMap<BufferId, Object, FxBuildHasher>,
    pub pointers: Pointers,
    pub aliasing: Aliasing<'m>,
    pub declared: Declared,
    /// What the second stage looks at.
    pub deeds: Vec<Deed>,
    pub exits: Vec<Exit>,
    /// The records of the launch that have been asked for, by their intrinsic.
    pub records: FxHashMap<&'m str, Operand>,
    /// Where a lane's result starts in its buffer.
    pub first_result: Option<Operand>,
    /// How many constants the one that is being read lies in.
    pub nesting: usize,
    /// Whether it uses atomics, or asks for anything of the launch or the warp.
    pub knows_lanes: bool,
    /// See [`Source::has_unseen_calls`].
    pub has_unseen_calls: bool,
    pub token_uses: Vec<TokenUse>,
    pub must_progress: bool,
    pub recursive_calls: usize,
    pub orderings: Orderings,
    excuse: Option<String>,
    unchecked: Option<String>,
    work: usize,
}

impl Module<'_> {
    /// The function `name`, which the module has to define.
    pub fn function(&self, name: &str, role: Role) -> Result<Function, Refusal> {
        let Some(&entry @ Entry { body: Some(body), .. }) = self.functions.get(name) else {
            let message = format!("there is no function `{name}`");
            return Err(Refusal::Unsupported { line: Line::default(), message });
        };
        let (code, signature) =
            (Code::new(!matches!(role, Role::Written(_) | Role::Alone(Use::Translate))), self.signature(entry)?);
        let at = signature.name;
        let mut reader = Reader::new(self, &code, role, name, at)?;
        match role {
            Role::After(_) => {}
            Role::Written(_) => reader.convention.wave = reader.wave_size(&signature),
            _ => reader.plan_convention(&signature)?,
        }
        reader.claim_convention(&signature);
        let arguments = reader.arguments(&signature)?;
        reader.calls.push(Call { signature, body, arguments, start: Kernel::ENTRY, caller: None, path: [body].into() });
        while let Some(call) = reader.calls.pop() {
            reader.body(&call)?;
        }
        reader.fill_globals()?;
        reader.settle(at)?;
        reader.finish(at)
    }
}

impl<'m> Reader<'m> {
    pub fn new(module: &'m Module<'m>, code: &'m Code, role: Role<'m>, name: &str, at: &Token) -> Read<Reader<'m>> {
        if module.layout.big_endian {
            return Err(unsupported(at, "a big-endian target"));
        }
        code.new_block("entry");
        code.line.set(Line::new(at.line as usize));
        let convention = match role {
            Role::After(source) => source.clone(),
            Role::Written(interface) => Convention::of_kernel(interface),
            _ => Convention::new(name),
        };
        Ok(Reader {
            module,
            code,
            role,
            convention,
            frame: Frame::default(),
            calls: Vec::new(),
            scopes: Vec::new(),
            globals: Globals::default(),
            objects: IndexMap::default(),
            pointers: Pointers::default(),
            aliasing: Aliasing::default(),
            declared: Declared::default(),
            deeds: Vec::new(),
            exits: Vec::new(),
            records: FxHashMap::default(),
            first_result: None,
            nesting: 0,
            knows_lanes: false,
            has_unseen_calls: false,
            token_uses: Vec::new(),
            must_progress: false,
            recursive_calls: 0,
            orderings: Orderings::default(),
            excuse: None,
            unchecked: None,
            work: 0,
        })
    }

    /// Notes why a difference between this function and another proves nothing.
    pub fn excuse(&mut self, why: impl Into<String>) {
        self.excuse.get_or_insert_with(|| why.into());
    }

    /// Notes why an output may be wrong although it holds on every input.
    pub fn leave_unchecked(&mut self, why: impl Into<String>) {
        if matches!(self.role, Role::After(_)) {
            self.unchecked.get_or_insert_with(|| why.into());
        }
    }

    /// Counts tokens or scalars that were read, and refuses a function that has grown too large.
    pub fn spend(&mut self, work: usize, at: &Token) -> Read<()> {
        self.work += work;
        match self.code.passed_limit().or((self.work > WORK).then(|| format!("{WORK} tokens and scalars"))) {
            Some(limit) => Err(unsupported(at, format!("a function that inlines to over {limit}"))),
            None => Ok(()),
        }
    }

    pub fn finish(self, at: &Token) -> Read<Function> {
        let (mut kernel, results) = self.code.finish(self.convention.interface.clone());
        kernel.verify().map_err(|error| unsupported(at, format!("a function where {error}")))?;
        check_dominance(&kernel, at)?;
        extend_cycles(&mut kernel, &self.token_uses);
        let source = Source {
            kernel,
            is_declared: false,
            is_solitary: !self.convention.is_kernel && !self.knows_lanes,
            has_unseen_calls: self.has_unseen_calls,
            is_compiled: false,
            observed: self.convention.observed(),
            open: Open { any_nan: true, results },
            excuse: self.excuse,
            unchecked: self.unchecked,
            is_shader: false,
            must_progress: self.must_progress,
        };
        Ok(Function { source, convention: self.convention })
    }
}

/// A register that is live at the start is used on some path that does not define it.
fn check_dominance(kernel: &Kernel, at: &Token) -> Read<()> {
    if kernel.blocks.len() * kernel.registers.len() > 1 << 30 {
        return Err(unsupported(at, "a function with more than 2^30 pairs of a block and a value"));
    }
    let Some(reg) = Liveness::of(kernel).live_in[Kernel::ENTRY].minimum().map(Reg::new) else { return Ok(()) };
    let mut error = at.error(format!("`%{}` does not dominate all its uses", kernel.registers[reg]));
    if let Some(line) = kernel.ops().find(|op| op.dest() == Some(reg.into())).and_then(|op| op.line.number()) {
        (error.line, error.column) = (line, 1);
    }
    Err(error.into())
}
