//! Walks a kernel's code, and decodes the jumps that all eras have.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::decoder::{Decoded, Decoder, ONE, Unknown, ZERO};
use super::entry::Item;
use super::launch::Launch;
use super::statement::{Kind, Statement, number};
use super::{lanes, table};
use crate::kernel::{Action, Barrier, Company, Interface, Line, Op, Opcode, Operand, Premise, limits};
use crate::lift::Build;
use crate::machine::{Guard, JumpTable, Label, Program, Test, Unsupported};

/// The control instructions of one era.
pub trait Flow: Sized {
    /// Decodes the instruction at hand if it is one of them, and says whether it was.
    fn decode(assembler: &mut Assembler<Self>) -> Decoded<bool>;

    /// Appends what the decoded code relies on.
    fn epilogue(_: &mut Assembler<Self>) {}
}

/// A part of the instruction at hand. None joins the program before all of the instruction is understood.
pub enum Step<C> {
    Data(Guard, Vec<Op>),
    Control(Guard, C),
    Label(Label),
}

pub struct Assembler<'a, C> {
    pub d: Decoder<'a>,
    pub program: Program<C>,
    /// Each label, and the addresses between the instructions around it.
    labels: FxHashMap<&'a str, (Label, Vec<u64>)>,
    /// The address after each `CALL`.
    pub returns: IndexMap<u64, Label>,
    /// The entries of all jump tables so far.
    table_entries: usize,
    /// The one `WARPSYNC` at which syncs from different places meet.
    pub meeting: Option<Label>,
    /// Of the instruction at hand.
    pub steps: Vec<Step<C>>,
    pub guard: Guard,
    line: Line,
    pub address: Option<u64>,
    /// The opcode that follows it.
    pub next_opcode: &'a str,
}

pub fn assemble<C: Flow>(launch: Launch) -> Result<Program<C>, Unsupported> {
    let items = &launch.entry.items;
    let statements: Vec<Statement> = items
        .iter()
        .filter_map(
            |(_, item)| if let Item::Instruction { text, .. } = item { Some(Statement::parse(text)) } else { None },
        )
        .collect();
    let mut assembler = Assembler {
        program: Program::new(Interface::new("", 1)),
        d: Decoder::new(launch),
        labels: FxHashMap::default(),
        returns: IndexMap::new(),
        table_entries: 0,
        meeting: None,
        steps: Vec::new(),
        guard: Guard::ALWAYS,
        line: Line::default(),
        address: None,
        next_opcode: "",
    };
    assembler.d.corrects_approximations =
        statements.iter().any(|statement| matches!(statement.opcode, "FFMA" | "DFMA" | "F2I" | "UF2I"));
    assembler.survey(items)?;
    let mut statements = statements.into_iter().peekable();
    for (line, item) in items {
        match item {
            Item::Label(name) => assembler.program.bind(assembler.labels[&**name].0),
            Item::Instruction { address, .. } => {
                let statement = statements.next().unwrap_or_default();
                (assembler.line, assembler.address) = (*line, *address);
                assembler.next_opcode = statements.peek().map_or("", |next| next.opcode);
                assembler.instruction(statement)?;
            }
        }
    }
    C::epilogue(&mut assembler);
    let Assembler { mut program, d, .. } = assembler;
    (program.code.registers, program.code.warp_registers, program.code.premises) = d.stream.finish();
    (program.code.interface, program.code.syncs_meet_in_place) = (d.launch.interface, true);
    Ok(program)
}

impl<'a, C: Flow> Assembler<'a, C> {
    /// Finds the labels and the return addresses, which can be used before they are reached.
    fn survey(&mut self, items: &'a [(Line, Item)]) -> Result<(), Unsupported> {
        let (mut unplaced, mut previous) = (Vec::new(), 0);
        for (line, item) in items {
            match *item {
                Item::Label(ref name) => {
                    if self.labels.insert(name, (self.program.label(name.clone()), Vec::new())).is_some() {
                        let line = line.number().unwrap_or(0);
                        return Err(Unsupported(format!("line {line} defines the label `{name}` again")));
                    }
                    unplaced.push(&**name);
                }
                Item::Instruction { address: Some(address), ref text } => {
                    // Maxwell's scheduling words leave gaps, and so does a deleted line.
                    let gap = (0..8).filter_map(|back| address.checked_sub(8 * back)).filter(|&at| at > previous);
                    for name in unplaced.drain(..) {
                        self.labels.entry(name).and_modify(|(_, addresses)| addresses.extend(gap.clone()));
                    }
                    if text.contains("CALL") && Statement::parse(text).opcode == "CALL" {
                        self.returns.insert(address + 16, self.program.label(format!("{:#x}", address + 16)));
                    }
                    previous = address;
                }
                Item::Instruction { .. } => {}
            }
        }
        Ok(())
    }

    fn instruction(&mut self, statement: Statement<'a>) -> Result<(), Unsupported> {
        let mnemonic = statement.mnemonic;
        self.d.stream.begin(self.line);
        let (guard, decoded) = match self.d.start(statement) {
            Ok(guard) => (guard.clone(), self.decode_under(guard)),
            Err(unknown) => (Guard::ALWAYS, Err(unknown)),
        };
        if let Err(Unknown(detail)) = decoded {
            // It costs the verdict only if a lane executes it.
            self.steps.clear();
            self.d.stream.take_ops();
            let why = format!("{} is not supported", format!("`{mnemonic}` {detail}").trim_end());
            self.d.stream.require(0.into(), Premise::Unmodelled(why.into()));
            self.guard = guard;
        }
        self.flush();
        for step in self.steps.drain(..) {
            match step {
                Step::Data(guard, ops) => self.program.push_guarded_ops(&guard, &ops),
                Step::Control(guard, control) => self.program.push_guarded(guard, control, self.line),
                Step::Label(label) => self.program.bind(label),
            }
        }
        let operations = self.program.code.ops.len() + self.table_entries;
        if operations > limits::OPERATIONS || self.d.stream.register_count() > limits::REGISTERS {
            let line = self.line.number().unwrap_or(0);
            return Err(Unsupported(format!("line {line}: a kernel that is past the size limits is not supported")));
        }
        Ok(())
    }

    fn decode_under(&mut self, guard: Guard) -> Decoded {
        self.guard = guard;
        if !C::decode(self)? {
            table::decode(&mut self.d)?;
        }
        self.d.finish(&self.guard)
    }

    fn flush(&mut self) {
        self.steps.push(Step::Data(self.guard.clone(), self.d.stream.take_ops()));
    }

    pub fn push(&mut self, control: C) {
        self.flush();
        self.steps.push(Step::Control(self.guard.clone(), control));
    }

    pub fn label(&mut self) -> Decoded<Label> {
        let field = self.d.field()?;
        let found = if let Kind::Label(name) = field.kind { self.labels.get(name) } else { None };
        found.map(|&(label, _)| label).ok_or_else(|| field.unknown())
    }

    /// Takes the `!P1` of `BRA !P1, L` into the guard.
    pub fn second_guard(&mut self) -> Decoded {
        if !self.d.is_maxwell() && self.d.at_predicate() {
            let test = self.d.field().and_then(|field| self.d.test(field))?;
            self.guard.0.push(test);
        }
        Ok(())
    }

    /// Trades the guard for the mask of the lanes that pass it.
    fn passing(&mut self) -> Operand {
        let passes = std::mem::take(&mut self.guard.0).into_iter().fold(ONE, |passes, Test { condition, negated }| {
            let holds = if negated { self.d.not(condition) } else { condition };
            self.d.both(passes, holds)
        });
        self.d.ballot(passes)
    }

    pub fn guard_with(&mut self, guard: Guard) {
        self.flush();
        self.guard = guard;
    }

    /// The target of a `BRA`. With `.U` the lanes jump only if all of them would, and with `.U.ANY` if any would.
    pub fn branch(&mut self) -> Decoded<Label> {
        self.second_guard()?;
        if self.d.flag("U") {
            let (passing, active) = (self.passing(), self.d.ballot(ONE));
            let jumps = if self.d.flag("ANY") { passing } else { self.d.word(Opcode::Eq, passing, active) };
            self.guard_with(Guard::when(jumps));
        }
        self.label()
    }

    /// `BRX R4 -0xc0` goes to the register, plus the offset, plus the address after it.
    pub fn jump_table(&mut self) -> Decoded<JumpTable> {
        let (value, size) = if self.d.is_maxwell() { (self.d.source()?, 8) } else { (self.d.pair()?, 16) };
        let offset = if self.d.remaining() == 0 { Some(0) } else { number(self.d.field()?.text) };
        let names = self.d.statement.targets.split(',').map(|name| self.labels.get(name.trim()));
        let (Some(offset), Some(here), Some(labels)) = (offset, self.address, names.collect::<Option<Vec<_>>>()) else {
            return Err(Unknown("without its address and its targets".into()));
        };
        let targets =
            labels.into_iter().flat_map(|(label, addresses)| addresses.iter().map(|&at| (at, *label))).collect();
        let address = self.d.wide(Opcode::Add, value, offset.wrapping_add(here + size));
        Ok(self.table(address, targets))
    }

    /// The functions that `ptxas` has put into the kernel's own section, each with its address.
    pub fn functions(&self) -> Vec<(u64, Label)> {
        let named = self.labels.iter().filter(|(name, _)| name.starts_with('$'));
        let mut all: Vec<_> = named.filter_map(|(_, (label, addresses))| Some((*addresses.first()?, *label))).collect();
        all.sort_unstable();
        all
    }

    pub fn table(&mut self, address: Operand, targets: Vec<(u64, Label)>) -> JumpTable {
        self.table_entries += targets.len();
        JumpTable { address, targets }
    }

    /// `BAR.SYNC`, `BAR.ARV` or `BAR.RED`, with an id and perhaps a count of threads.
    pub fn block_barrier(&mut self) -> Decoded {
        let d = &mut self.d;
        let (action, reduces) = d.required(&[
            ("SYNC", (Action::Sync, false)),
            ("ARV", (Action::Arrive, false)),
            ("RED", (Action::Sync, true)),
        ])?;
        d.ignore(&["DEFER_BLOCKING"]);
        let mut id = d.source()?;
        let mut count = if d.remaining() > usize::from(reduces) { d.source()? } else { ZERO };
        // One register holds both, with the id in its low half.
        if id == count && !matches!(id, Operand::Imm(_)) {
            (id, count) = (d.word(Opcode::And, id, 15), d.field_of(id, 16, 12, false));
        }
        // The hardware counts arrivals, wherever they are.
        let barrier = Barrier::new(action, Company::Any);
        if !reduces {
            d.stream.push(barrier.op(id, count));
            return Ok(());
        }
        let wants_all = d.required(&[("POPC", false), ("OR", false), ("AND", true)])?;
        let condition = d.predicate()?;
        // A vote of all holds if nobody is against.
        let (vote, counted) = (if wants_all { d.not(condition) } else { condition }, d.slot(lanes::BARRIER_COUNT));
        d.write_slot(lanes::BARRIER_WANTS_NONE, u64::from(wants_all).into());
        d.stream.push(barrier.counting_op(counted, [id, count, vote]));
        Ok(())
    }
}
