//! Walks the statements of a body, and keeps track of its names.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::parameters::Slot;
use super::statements::{Field, Instruction, Statement};
use super::syntax::{Module, Variable};
use super::table;
use crate::format::reading::Refusal;
use crate::kernel::{BlockId, BufferId, Dest, Interface, Line, Name, Op, Operand, Reg, SyntaxError, Terminator};
use crate::lift::{Build, Code, Effect};

/// Statements that one function may take to read. Inlining reads a body once for each call.
const WORK: usize = 4_000_000;

/// What the code is read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// To be written in another language, which has no words for what is not modelled.
    Translated,
    Alone,
    /// As what something else has to refine.
    Source,
    /// As a compiler's output, over the memory of its source.
    Output,
}

/// Why an instruction does not become operations.
pub enum Unread {
    /// The part of it that is not modelled, to follow its mnemonic. Empty if that says it all.
    Unknown(String),
    /// It is not valid PTX.
    Invalid(String),
    /// The whole function has no verdict.
    Refused(Refusal),
}

pub type Lifted<T = ()> = Result<T, Unread>;

pub fn unknown<T>(detail: impl Into<String>) -> Lifted<T> {
    Err(Unread::Unknown(detail.into()))
}

/// Something that the instruction needs cannot be had. `what` is a noun phrase.
pub fn lacking(what: String) -> Unread {
    Unread::Unknown(format!("with {what}"))
}

/// What a name stands for.
#[derive(Clone)]
pub enum Symbol<'m> {
    Register(Reg, u8),
    /// An input of inline assembly that is known before it runs.
    Literal(u64),
    Label(BlockId),
    Targets(&'m [&'m str]),
    Parameter(Rc<Slot>),
    Variable(&'m Variable<'m>),
}

#[derive(Default)]
pub struct Scope<'m> {
    pub symbols: FxHashMap<&'m str, Symbol<'m>>,
    /// Registers and families of them, each of which is made when it is first used.
    registers: FxHashMap<&'m str, &'m Variable<'m>>,
}

/// What belongs to the function that is being read, and not to its callers.
#[derive(Default)]
pub struct Frame<'m> {
    pub scopes: Vec<Scope<'m>>,
    /// Where `ret` leads. `None` ends the thread.
    pub after: Option<BlockId>,
    /// The parameters whose addresses are taken.
    pub addressed: FxHashSet<&'m str>,
    /// The registers that a load of a vector fills, and that nothing else names.
    pub unread: FxHashSet<&'m str>,
}

/// What code does that its surroundings have to know of.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    pub accesses_memory: bool,
    /// Whether it asks about the launch or other lanes, or waits for them.
    pub knows_lanes: bool,
    pub approximates: bool,
    /// Why a difference from another side proves nothing, if so.
    pub excuse: Option<&'static str>,
}

pub struct Lifter<'a, 'm> {
    pub code: &'a Code,
    pub interface: &'a mut Interface,
    /// `None` for inline assembly.
    pub module: Option<&'m Module<'m>>,
    pub reading: Reading,
    pub frame: Frame<'m>,
    /// The functions whose calls are in progress.
    pub path: Vec<&'m str>,
    /// The buffer of each variable that has been used, by where its name is in the text.
    pub placed: FxHashMap<*const u8, BufferId>,
    /// The registers that the code declares. They start undefined.
    pub declared: Vec<Reg>,
    /// The flag that `.cc` sets.
    pub carry: Option<Reg>,
    pub effects: Effects,

    /// Of the instruction at hand: its name, and the modifiers and operands that no rule has taken yet.
    pub stem: &'m str,
    pub modifiers: Vec<&'m str>,
    pub fields: &'m [Field<'m>],
    /// Its results, which are written once all of its sources are read.
    pub writes: Vec<(Reg, Operand, u8)>,
    /// Its steps go through these, and the next instruction uses them again.
    temporaries: RefCell<Vec<Reg>>,
    temporaries_taken: Cell<usize>,
    work: usize,
}

impl Build for Lifter<'_, '_> {
    fn result_of(&self, make: impl FnOnce(Dest) -> Op) -> Operand {
        let (mut all, taken) = (self.temporaries.borrow_mut(), self.temporaries_taken.get());
        if taken == all.len() {
            all.push(self.code.register());
        }
        self.temporaries_taken.set(taken + 1);
        self.code.push(make(all[taken].into()));
        all[taken].into()
    }
}

impl Effect for Lifter<'_, '_> {
    fn effect(&self, op: Op) {
        self.code.push(op);
    }

    fn stay_within(&self, condition: Operand, why: &str) {
        // A premise needs a register of its own.
        if condition != Operand::Imm(1) {
            self.code.limit(self.code.copy_of(condition, 1).into(), why);
        }
    }
}

impl<'a, 'm> Lifter<'a, 'm> {
    pub fn new(code: &'a Code, interface: &'a mut Interface, module: Option<&'m Module<'m>>, reading: Reading) -> Self {
        Lifter {
            code,
            interface,
            module,
            reading,
            frame: Frame::default(),
            path: Vec::new(),
            placed: FxHashMap::default(),
            declared: Vec::new(),
            carry: None,
            effects: Effects::default(),
            stem: "",
            modifiers: Vec::new(),
            fields: &[],
            writes: Vec::new(),
            temporaries: RefCell::default(),
            temporaries_taken: Cell::new(0),
            work: 0,
        }
    }

    /// The function has no verdict, because of `what` at the current line.
    pub fn refusal(&self, what: impl std::fmt::Display) -> Refusal {
        let line = self.code.line.get();
        Refusal::Unsupported { line, message: format!("{what} is unsupported (line {})", line.number().unwrap_or(0)) }
    }

    fn invalid(&self, why: impl Into<String>) -> Refusal {
        SyntaxError::new(self.code.line.get().number().unwrap_or(1), 1, why).into()
    }

    pub fn new_register(&mut self, name: &str) -> Reg {
        let register = self.code.kernel.borrow_mut().add_register(Name::from(name.trim_start_matches('%')));
        self.declared.push(register);
        register
    }

    pub fn symbol(&mut self, name: &'m str) -> Option<Symbol<'m>> {
        let (stem, number) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        for depth in (0..self.frame.scopes.len()).rev() {
            let scope = &self.frame.scopes[depth];
            if let Some(symbol) = scope.symbols.get(name) {
                return Some(symbol.clone());
            }
            let has_number =
                |family: &&&Variable| family.family.zip(number.parse().ok()).is_some_and(|(n, it): (u64, u64)| it < n);
            let own = scope.registers.get(name).filter(|variable| variable.family.is_none());
            let Some(&variable) = own.or(scope.registers.get(stem).filter(has_number)) else { continue };
            let symbol = match variable.of {
                Some(of) if !variable.is_array => Symbol::Register(self.new_register(name), of.size()),
                _ => Symbol::Variable(variable),
            };
            self.frame.scopes[depth].symbols.insert(name, symbol.clone());
            return Some(symbol);
        }
        self.module?.variables.get(name).map(Symbol::Variable)
    }

    /// Reads `statements` in `scope`, which ends with them.
    pub fn block(&mut self, statements: &'m [Statement<'m>], mut scope: Scope<'m>) -> Result<(), Refusal> {
        // A label can be used before it is reached.
        for statement in statements {
            if let &Statement::Label(name, line) = statement
                && scope.symbols.insert(name, Symbol::Label(self.code.new_block(name))).is_some()
            {
                self.move_to(line);
                return Err(self.invalid(format!("`{name}` is defined twice")));
            } else if let Statement::Targets(name, labels) = statement {
                scope.symbols.insert(name, Symbol::Targets(labels));
            }
        }
        self.frame.scopes.push(scope);
        for statement in statements {
            self.statement(statement)?;
            self.work += 1;
            let passed = self.code.passed_limit().or((self.work > WORK).then(|| format!("{WORK} statements")));
            if let Some(limit) = passed {
                return Err(self.refusal(format!("a function that inlines to over {limit}")));
            }
        }
        self.frame.scopes.pop();
        Ok(())
    }

    /// Inline assembly stays at the line of its call.
    fn move_to(&self, line: usize) {
        if self.module.is_some() {
            self.code.line.set(Line::new(line));
        }
    }

    fn statement(&mut self, statement: &'m Statement<'m>) -> Result<(), Refusal> {
        match statement {
            Statement::Instruction(instruction) => self.guarded(instruction)?,
            Statement::Block(inner) => self.block(inner, Scope::default())?,
            Statement::Label(name, _) => {
                if let Some(Symbol::Label(block)) = self.symbol(name) {
                    self.code.end(Terminator::Jump(block));
                    self.code.block.set(block);
                }
            }
            Statement::Declaration(variable) => {
                let slot = if variable.space == "param" { Some(self.new_slot(variable)?) } else { None };
                let Some(scope) = self.frame.scopes.last_mut() else { return Ok(()) };
                match (variable.space, slot) {
                    ("reg", _) => _ = scope.registers.insert(variable.name, variable),
                    (_, Some(slot)) => _ = scope.symbols.insert(variable.name, Symbol::Parameter(slot)),
                    _ => _ = scope.symbols.insert(variable.name, Symbol::Variable(variable)),
                }
            }
            Statement::Targets(..) => {}
        }
        Ok(())
    }

    fn guarded(&mut self, instruction: &'m Instruction<'m>) -> Result<(), Refusal> {
        let code = self.code;
        self.move_to(instruction.line);
        let Some(guard) = &instruction.guard else { return self.instruction(instruction) };
        let (Field::Name(name, _) | Field::Not(name)) = *guard else { return Ok(()) };
        let holds = match self.symbol(name) {
            Some(Symbol::Register(holds, _)) => holds.into(),
            Some(Symbol::Literal(holds)) => Operand::Imm(holds),
            _ => return Err(self.invalid(format!("there is no predicate `{name}`"))),
        };
        let target = match (instruction.stem(), &instruction.fields[..]) {
            ("bra", &[Field::Name(label, 0)]) => self.symbol(label),
            _ => None,
        };
        let inside = if let Some(Symbol::Label(block)) = target { block } else { code.continuation() };
        let after = code.continuation();
        let [taken, not_taken] = if matches!(guard, Field::Not(_)) { [after, inside] } else { [inside, after] };
        code.end(Terminator::branch(holds, taken, not_taken));
        if !matches!(target, Some(Symbol::Label(_))) {
            code.block.set(inside);
            self.instruction(instruction)?;
            code.end(Terminator::Jump(after));
        }
        code.block.set(after);
        Ok(())
    }

    fn instruction(&mut self, instruction: &'m Instruction<'m>) -> Result<(), Refusal> {
        (self.stem, self.fields) = (instruction.stem(), &instruction.fields);
        self.modifiers = instruction.modifiers().collect();
        self.writes.clear();
        self.temporaries_taken.set(0);
        let (code, start) = (self.code, self.code.here());
        match table::decode(self).and_then(|()| self.finish()) {
            Ok(()) => Ok(()),
            Err(Unread::Refused(refusal)) => Err(refusal),
            Err(Unread::Invalid(why)) => Err(self.invalid(why)),
            Err(Unread::Unknown(detail)) => {
                let what = format!("`{}` {detail}", instruction.mnemonic);
                if self.reading == Reading::Translated {
                    return Err(self.refusal(what.trim_end()));
                }
                // It goes before whatever the rule has written so far.
                code.insert(start, || code.unmodelled(what.trim_end()));
                Ok(())
            }
        }
    }

    /// Fails if the rule has left a modifier or an operand.
    pub fn require_all_taken(&self) -> Lifted {
        match (self.modifiers.first(), self.fields) {
            (Some(modifier), _) => unknown(format!("with its modifier `.{modifier}`")),
            (None, [_, ..]) => unknown("with so many operands"),
            (None, []) => Ok(()),
        }
    }

    fn finish(&mut self) -> Lifted {
        self.require_all_taken()?;
        let mut writes = std::mem::take(&mut self.writes);
        if let [(dest, Operand::Reg(value), _)] = writes[..]
            && self.temporaries.borrow()[..self.temporaries_taken.get()].contains(&value)
            && self.code.redirect(value, dest)
        {
            return Ok(());
        }
        // One result may be another's source.
        for position in 1..writes.len() {
            let (_, value, width) = writes[position];
            if writes[..position].iter().any(|&(earlier, ..)| value == earlier.into()) {
                writes[position].1 = self.code.copy_of(value, width).into();
            }
        }
        for (dest, value, width) in writes {
            self.code.assign(dest, value, width);
        }
        Ok(())
    }

    /// Undefined behaviour unless `condition` holds. A premise needs a register of its own.
    pub fn promise(&self, condition: Operand, breach: impl Into<Name>) {
        if condition != Operand::Imm(1) {
            self.code.promise(self.code.copy_of(condition, 1).into(), breach);
        }
    }
}
