//! Walks a kernel's code, and decodes its control instructions for the machine of its era.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::decoder::{Decoded, Decoder, ONE, Slot, Unknown};
use super::launch::Launch;
use super::listing::Item;
use super::statement::{File, Kind, Statement, number};
use super::{flags, table};
use crate::kernel::{Interface, Line, Op, OpKind, Opcode, Operand, limits};
use crate::lift::{Build, Unit};
use crate::machine::tokens::Reason;
use crate::machine::{Guard, JumpTable, Label, Program, Test, Unsupported, hanoi, tokens};

/// The control instructions of one era.
pub trait Flow: Sized {
    /// Decodes the instruction at hand if it is one of them, and says whether it was.
    fn decode(assembler: &mut Assembler<Self>) -> Decoded<bool>;

    /// Appends what the decoded code relies on.
    fn epilogue(_: &mut Assembler<Self>) {}
}

pub struct Assembler<'a, C> {
    d: Decoder<'a>,
    program: Program<C>,
    /// Each label, and the addresses between the instructions around it.
    labels: FxHashMap<&'a str, (Label, Vec<u64>)>,
    /// The address after each `CALL`.
    returns: IndexMap<u64, Label>,
    /// The entries of all jump tables so far.
    table_entries: usize,
    /// The one `WARPSYNC` at which syncs from different places meet.
    meeting: Option<Label>,
    /// Of the instruction at hand.
    guard: Guard,
    line: Line,
    address: Option<u64>,
    /// The opcode that follows it.
    next_opcode: &'a str,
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
        guard: Guard::ALWAYS,
        line: Line::default(),
        address: None,
        next_opcode: "",
    };
    assembler.survey(items)?;
    let mut statements = statements.into_iter().peekable();
    for (line, item) in items {
        match item {
            Item::Label(name) => assembler.program.bind(assembler.labels[&**name].0),
            Item::Instruction { address, .. } => {
                let statement = statements.next().unwrap_or_default();
                let mnemonic = statement.mnemonic;
                (assembler.line, assembler.address) = (*line, *address);
                assembler.next_opcode = statements.peek().map_or("", |next| next.opcode);
                assembler.instruction(statement).map_err(|Unknown(detail)| {
                    let (line, what) = (line.number().unwrap_or(0), format!("`{mnemonic}` {detail}"));
                    Unsupported(format!("line {line}: {} is not supported", what.trim_end()))
                })?;
            }
        }
    }
    C::epilogue(&mut assembler);
    let Assembler { mut program, d, .. } = assembler;
    (program.code.registers, program.code.warp_registers, program.code.premises) = d.stream.finish();
    program.code.interface = d.launch.interface;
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

    fn instruction(&mut self, statement: Statement<'a>) -> Decoded {
        self.d.stream.begin(self.line);
        self.guard = self.d.start(statement)?;
        if !C::decode(self)? {
            table::decode(&mut self.d)?;
        }
        self.d.finish(&self.guard)?;
        self.flush();
        let (operations, registers) =
            (self.program.code.ops.len() + self.table_entries, self.d.stream.register_count());
        if operations > limits::OPERATIONS || registers > limits::REGISTERS {
            return Err(Unknown("in a kernel that is past the size limits".into()));
        }
        Ok(())
    }

    fn flush(&mut self) {
        self.program.push_guarded_ops(&self.guard, &self.d.stream.take_ops());
    }

    fn push(&mut self, control: C) {
        self.flush();
        self.program.push_guarded(self.guard.clone(), control, self.line);
    }

    fn label(&mut self) -> Decoded<Label> {
        let field = self.d.field()?;
        let found = if let Kind::Label(name) = field.kind { self.labels.get(name) } else { None };
        found.map(|&(label, _)| label).ok_or_else(|| field.unknown())
    }

    /// Takes the `!P1` of `BRA !P1, L` into the guard.
    fn second_guard(&mut self) -> Decoded {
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

    fn guard_with(&mut self, guard: Guard) {
        self.flush();
        self.guard = guard;
    }

    /// The target of a `BRA`. With `.U` the lanes jump only if all of them would.
    fn branch(&mut self) -> Decoded<Label> {
        self.second_guard()?;
        if self.d.flag("U") {
            let (passing, active) = (self.passing(), self.d.ballot(ONE));
            let unanimous = self.d.word(Opcode::Eq, passing, active);
            self.guard_with(Guard::when(unanimous));
        }
        self.label()
    }

    /// `BRX R4 -0xc0` goes to the register, plus the offset, plus the address after it.
    fn jump_table(&mut self) -> Decoded<JumpTable> {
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

    fn table(&mut self, address: Operand, targets: Vec<(u64, Label)>) -> JumpTable {
        self.table_entries += targets.len();
        JumpTable { address, targets }
    }

    /// The members of `BAR.SYNC 0x0`. The block is this one warp.
    fn block_barrier(&mut self) -> Decoded<Operand> {
        self.d.required(&[("SYNC", ())])?;
        self.d.ignore(&["DEFER_BLOCKING"]);
        self.d.literal(0).map(|_| u64::MAX.into())
    }
}

impl Flow for tokens::Instr {
    fn decode(a: &mut Assembler<Self>) -> Decoded<bool> {
        let opcode = a.d.statement.opcode;
        if matches!(opcode, "BRA" | "SYNC" | "BRK" | "CONT" | "RET" | "EXIT") {
            a.guard.0.extend(flags::guard(&mut a.d));
        }
        let control = match opcode {
            "BRA" => Self::Bra(a.branch()?),
            "BRX" => Self::Brx(a.jump_table()?),
            "CAL" => Self::Cal(a.label()?),
            "EXIT" => Self::Exit,
            "BAR" => {
                let members = a.block_barrier()?;
                a.d.stream.push(OpKind::Sync(members));
                return Ok(true);
            }
            _ => match Reason::ALL.into_iter().find(|reason| <[&str; 2]>::from(reason.mnemonics()).contains(&opcode)) {
                Some(reason) if reason.mnemonics().0 == opcode => Self::Push(reason, a.label()?),
                Some(reason) => Self::Park(reason),
                None => return Ok(false),
            },
        };
        a.push(control);
        Ok(true)
    }
}

const LINK: Slot = Slot::Hidden("link");
const MEMBERS: Slot = Slot::Hidden("members");

impl Assembler<'_, hanoi::Instr> {
    fn barrier(&mut self) -> Decoded<u16> {
        self.d.register(&[File::Barrier]).map(|register| register.number.unwrap_or(0))
    }

    fn refuse_guard(&self) -> Decoded {
        if self.guard.0.is_empty() { Ok(()) } else { Err(Unknown("under a guard".into())) }
    }

    /// The live lanes of `members` that do not execute this instruction.
    fn absent(&mut self, members: Operand) -> Operand {
        let (present, live) = (self.d.ballot(ONE), self.d.stream.temporary(Unit::Vector));
        self.push(hanoi::Instr::Live(live));
        let awaited = self.d.word(Opcode::And, members, live);
        self.d.word(Opcode::Andn, awaited, present)
    }

    /// `BRA.CONV` jumps if every live lane of its mask is here, and `BRA.DIV` if not.
    fn convergence_branch(&mut self, guard: fn(Operand) -> Guard) -> Decoded<Label> {
        self.refuse_guard()?;
        let members = if self.d.remaining() > 1 { self.d.invertible()? } else { u64::MAX.into() };
        let absent = self.absent(members);
        self.guard_with(guard(absent));
        self.label()
    }

    /// Waits for `members` wherever in the code they arrive, which a plain `WARPSYNC` does not.
    fn meet(&mut self, members: Operand) -> hanoi::Instr {
        let meeting = *self.meeting.get_or_insert_with(|| self.program.label("warpsync"));
        let held = self.d.slot(MEMBERS);
        self.d.stream.push(Op::mov(held, members));
        hanoi::Instr::Call(self.d.slot(LINK), meeting)
    }

    /// Hopper's members run the code up to `ENDCOLLECTIVE` together, even from different places. The
    /// machines can do that only if there is no such code, or only one place.
    fn collective(&mut self) -> Decoded {
        self.refuse_guard()?;
        let (members, _) = (self.d.source()?, self.label()?);
        let call = self.meet(members);
        self.push(call);
        if !matches!(self.next_opcode, "ENDCOLLECTIVE" | "NOP") {
            let absent = self.absent(members);
            self.guard_with(Guard::when(absent));
            self.push(hanoi::Instr::Unmodelled);
        }
        Ok(())
    }

    fn move_barrier(&mut self) -> Decoded {
        self.d.required(&[("32", ())])?;
        if matches!(self.d.peek(), Some(Kind::Register(register)) if register.file == File::Barrier) {
            let restore = hanoi::Instr::Restore(self.barrier()?, self.d.source()?);
            self.push(restore);
            return Ok(());
        }
        let (dest, barrier, saved) = (self.d.dest()?, self.barrier()?, self.d.stream.temporary(Unit::Vector));
        self.push(hanoi::Instr::Spill(saved, barrier));
        if !self.d.flag("CLEAR") {
            self.push(hanoi::Instr::Restore(barrier, saved.into()));
        }
        self.d.write(dest, saved.into())
    }

    /// The code before a `CALL` has put the return address in a register.
    fn call(&mut self) -> Decoded {
        self.d.required(&[("REL", ())])?;
        self.d.ignore(&["NOINC"]);
        let target = self.label()?;
        self.push(hanoi::Instr::Bra(target));
        if let Some(&label) = self.address.and_then(|address| self.returns.get(&(address + 16))) {
            self.program.bind(label);
        }
        Ok(())
    }

    /// `RET.REL R4 (k)` counts from the kernel's start.
    fn ret(&mut self) -> Decoded<JumpTable> {
        self.d.required(&[("REL", ())])?;
        self.d.ignore(&["NODEC"]);
        let (address, base) = (self.d.pair()?, self.d.field()?);
        if base.kind != Kind::Label(&self.d.launch.entry.name) {
            return Err(base.unknown());
        }
        Ok(self.table(address, self.returns.iter().map(|(&after, &label)| (after, label)).collect()))
    }
}

impl Flow for hanoi::Instr {
    fn decode(a: &mut Assembler<Self>) -> Decoded<bool> {
        let opcode = a.d.statement.opcode;
        let control = match opcode {
            "BRA" if a.d.flag("CONV") => Self::Bra(a.convergence_branch(Guard::unless)?),
            "BRA" if a.d.flag("DIV") => Self::Bra(a.convergence_branch(Guard::when)?),
            "BRA" => Self::Bra(a.branch()?),
            "BRX" | "BRXU" => Self::Brx(a.jump_table()?),
            "BSSY" => Self::Bssy(a.barrier()?, a.label()?),
            "BSYNC" => Self::Bsync(a.barrier()?),
            "BREAK" => Self::Break(a.second_guard().and_then(|()| a.barrier())?),
            "BMOV" => return a.move_barrier().map(|()| true),
            "YIELD" => Self::Yield,
            "WARPSYNC" if a.d.flag("COLLECTIVE") => return a.collective().map(|()| true),
            "ENDCOLLECTIVE" => return Ok(true),
            "WARPSYNC" if a.d.flag("ALL") => Self::Warpsync(u64::MAX.into()),
            "WARPSYNC" => Self::Warpsync(a.d.source()?),
            "BAR" => a.block_barrier().map(|members| a.meet(members))?,
            "CALL" => return a.call().map(|()| true),
            "RET" => Self::Brx(a.ret()?),
            "EXIT" => a.second_guard().map(|()| Self::Exit)?,
            _ => return Ok(false),
        };
        a.push(control);
        Ok(true)
    }

    fn epilogue(a: &mut Assembler<Self>) {
        let Some(meeting) = a.meeting else { return };
        // Lanes that run off the end must not fall into the subroutine.
        let outside = a.program.label("end");
        a.program.push(Self::Bra(outside));
        a.program.bind(meeting);
        a.program.push(Self::Warpsync(a.d.slot(MEMBERS).into()));
        a.program.push(Self::Ret(a.d.slot(LINK).into()));
        a.program.bind(outside);
    }
}
