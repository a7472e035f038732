//! The text form of machine programs. Each machine adds only its control instructions.

use std::fmt::Write;

use index_vec::IndexVec;
use indexmap::IndexSet;

use super::{Body, Code, Control, Field, Guard, Label, Pc, Program, Test};
use crate::kernel::text::{Declarations, Labels, Scope, Tokens, lines, quoted, unique, write_declarations};
use crate::kernel::{BlockId, Collective, Dest, Line, Mark, Name, Op, OpKind, Operand, SyntaxError, WarpReg, limits};

/// Control instructions that can be read from text.
pub trait Readable: Control {
    /// The warp registers that every program has, in the order of their ids. The first is the active mask.
    const FIXED_REGISTERS: &[&str] = &[];

    /// Reads the operands of `mnemonic`, or gives `None` if there is no such instruction.
    fn read(mnemonic: &str, fields: &mut Fields) -> Result<Option<Self>, SyntaxError>;
}

/// The operands of one control instruction, which commas separate.
pub struct Fields<'a, 'text> {
    tokens: &'a mut Tokens<'text>,
    scope: &'a mut Scope,
    labels: &'a mut Labels<'text, Pc>,
    guard: &'a mut Guard,
    is_first: bool,
}

impl Fields<'_, '_> {
    fn separator(&mut self) -> Result<(), SyntaxError> {
        if std::mem::take(&mut self.is_first) { Ok(()) } else { self.tokens.expect(",") }
    }

    pub fn at_end(&self) -> bool {
        self.tokens.at_end()
    }

    pub fn label(&mut self) -> Result<Label, SyntaxError> {
        self.separator()?;
        self.labels.mention(self.tokens).map(Label::new)
    }

    pub fn operand(&mut self) -> Result<Operand, SyntaxError> {
        self.separator()?;
        self.scope.operand(self.tokens)
    }

    pub fn literal(&mut self) -> Result<u64, SyntaxError> {
        self.separator()?;
        self.tokens.literal()
    }

    pub fn dest(&mut self) -> Result<Dest, SyntaxError> {
        self.separator()?;
        self.scope.dest(self.tokens)
    }

    /// An operand that is the same in every lane.
    pub fn scalar(&mut self) -> Result<Operand, SyntaxError> {
        self.separator()?;
        let at = *self.tokens;
        let operand = self.scope.operand(self.tokens)?;
        if self.scope.interface.is_scalar(operand) {
            Ok(operand)
        } else {
            Err(at.expected("a scalar such as `s0`, or a number"))
        }
    }

    pub fn warp_register(&mut self) -> Result<WarpReg, SyntaxError> {
        self.separator()?;
        let at = *self.tokens;
        match self.scope.operand(self.tokens)? {
            Operand::Warp(reg) | Operand::Pred(reg) => Ok(reg),
            _ => Err(at.expected("a scalar or a predicate, such as `s0` or `p0`")),
        }
    }

    /// Whether the first operand is a Bx register.
    pub fn at_barrier(&self) -> bool {
        barrier_number(self.tokens.peek()).is_some()
    }

    pub fn barrier(&mut self) -> Result<u16, SyntaxError> {
        self.separator()?;
        let number =
            barrier_number(self.tokens.peek()).ok_or_else(|| self.tokens.expected("a register from B0 to B4095"))?;
        self.tokens.take();
        Ok(number)
    }

    /// Reads the `!P1,` of `BRA !P1, L`, if it is there, into the guard.
    pub fn second_guard(&mut self) -> Result<(), SyntaxError> {
        if self.tokens.peek() == "!" || self.tokens.peek_second() == "," {
            self.separator()?;
            read_test(self.tokens, self.scope, self.guard)?;
        }
        Ok(())
    }
}

fn barrier_number(word: &str) -> Option<u16> {
    word.strip_prefix('B')?.parse().ok().filter(|&number| number < limits::BARRIERS)
}

fn read_test(tokens: &mut Tokens, scope: &mut Scope, guard: &mut Guard) -> Result<(), SyntaxError> {
    if guard.0.len() == 2 {
        return Err(tokens.error("an instruction has at most two guards"));
    }
    let negated = tokens.eat("!");
    guard.0.push(Test { condition: scope.operand(tokens)?, negated });
    Ok(())
}

fn read_mark(tokens: &mut Tokens, scope: &mut Scope, blocks: &mut IndexSet<Name>) -> Result<Op, SyntaxError> {
    let (at, word) = (*tokens, tokens.take());
    let mut block = || tokens.name("a block of the kernel").map(|name| BlockId::new(blocks.insert_full(name).0));
    let mark = match word {
        ".block" => Mark::Block(block()?),
        ".branch" => {
            let block = block()?;
            tokens.expect(",")?;
            Mark::Branch(block, scope.operand(tokens)?)
        }
        ".exit" => Mark::Exit,
        _ => return Err(at.expected("`.block`, `.branch` or `.exit`")),
    };
    Ok(Op::from(mark).at(at.line()))
}

/// A scalar operation runs once for the warp, so it cannot read what differs between lanes.
fn check_scalar(op: &Op, scope: &Scope, at: &Tokens) -> Result<(), SyntaxError> {
    let per_lane_operands = match op.kind {
        OpKind::Collective { collective: Collective::Writelane, .. } => 0,
        _ if !matches!(op.dest(), Some(Dest::Warp(_))) => return Ok(()),
        OpKind::Collective { .. } => 1,
        _ => 0,
    };
    if op.operands().skip(per_lane_operands).all(|operand| scope.interface.is_scalar(operand)) {
        return Ok(());
    }
    Err(at.error("a scalar operation cannot read a value that differs between lanes: use `ballot` or `readfirst`"))
}

pub fn parse<C: Readable>(text: &str) -> Result<Program<C>, SyntaxError> {
    let mut lines = lines(text).peekable();
    if let Some(mut first) = lines.next() {
        first.expect("machine")?;
        first.name("a machine")?;
        first.end()?;
    }
    let mut declarations = Declarations::new();
    while let Some(mut tokens) = lines.next_if(Declarations::starts) {
        declarations.read(&mut tokens)?;
    }
    declarations.interface.verify()?;
    let mut program = Program::new(declarations.interface.clone());
    program.code.mask_register = C::FIXED_REGISTERS.first().map(|_| WarpReg::new(0));
    let mut scope = Scope::new(declarations.interface);
    scope.warp_registers = Some(C::FIXED_REGISTERS.iter().map(|&name| name.into()).collect());
    let (mut labels, mut blocks) = (Labels::new(), IndexSet::new());
    let anchor = program.label("");
    for mut tokens in lines {
        if program.code.ops.len() + program.instructions.len() > 4 * limits::OPERATIONS {
            return Err(
                tokens.error(format!("the program is past the limit of {} instructions", 4 * limits::OPERATIONS))
            );
        }
        while tokens.peek_second() == ":" {
            program.bind(anchor);
            labels.define(&mut tokens, program.pc(anchor))?;
        }
        if tokens.at_end() {
            continue;
        }
        let mut guard = Guard::ALWAYS;
        while tokens.eat("@") {
            read_test(&mut tokens, &mut scope, &mut guard)?;
        }
        let at = tokens;
        if Scope::starts_op(&tokens) {
            let op = scope.op(&mut tokens)?;
            check_scalar(&op, &scope, &at)?;
            program.push_guarded_ops(&guard, &[op]);
        } else if tokens.peek().starts_with('.') {
            program.push_guarded_ops(&guard, &[read_mark(&mut tokens, &mut scope, &mut blocks)?]);
        } else {
            let mnemonic = tokens.take();
            let mut fields = Fields {
                tokens: &mut tokens,
                scope: &mut scope,
                labels: &mut labels,
                guard: &mut guard,
                is_first: true,
            };
            let control =
                C::read(mnemonic, &mut fields)?.ok_or_else(|| at.expected("an instruction of this machine"))?;
            program.push_guarded(guard, control, at.line());
        }
        tokens.end()?;
    }
    if program.instructions.is_empty() {
        return Err(SyntaxError::new(text.lines().count().max(1), 1, "the program has no instruction"));
    }
    program.code.labels = labels.resolve()?.into_iter().collect();
    program.code.registers = scope.registers.into_iter().collect();
    program.code.warp_registers = scope.warp_registers.into_iter().flatten().collect();
    program.code.blocks = blocks.into_iter().collect();
    Ok(program)
}

/// One line of a program's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListingLine {
    /// The instruction that it is part of, or `None` for a label.
    pub pc: Option<Pc>,
    pub text: String,
    /// Where it came from.
    pub line: Line,
}

pub fn listing<C: Control>(program: &Program<C>) -> Vec<ListingLine> {
    let (code, spelling) = (&program.code, program.code.spelling());
    let names: IndexVec<Label, String> =
        unique(code.labels.iter().map(|(name, _)| name)).map(|name| quoted(&name)).collect();
    let mut labels: Vec<(Pc, Label)> = code.labels.iter_enumerated().map(|(label, (_, pc))| (*pc, label)).collect();
    labels.sort_by_key(|&(pc, label)| (pc, &names[label]));
    let mut labels = labels.into_iter().peekable();
    let mut lines = Vec::new();
    for pc in (0..=program.instructions.len()).map(Pc::new) {
        while let Some((_, label)) = labels.next_if(|&(at, _)| at == pc) {
            lines.push(ListingLine { pc: None, text: format!("{}:", names[label]), line: Line::default() });
        }
        let Some(instruction) = program.instructions.get(pc) else { break };
        let test =
            |test: &Test| format!("@{}{} ", if test.negated { "!" } else { "" }, spelling.operand(test.condition));
        let guard: String = instruction.guard.0.iter().map(test).collect();
        let mut push =
            |text: String, line| lines.push(ListingLine { pc: Some(pc), text: format!("    {guard}{text}"), line });
        match &instruction.body {
            Body::Data(stretch) => code.ops[stretch.clone()].iter().for_each(|op| push(spelling.op(op), op.line)),
            Body::Sync(mask) => push(spelling.op(&OpKind::Sync(*mask).into()), instruction.line),
            Body::Control(control) => {
                let (mnemonic, fields) = control.spell();
                let spell = |field| match field {
                    Field::Label(label) => names[label].clone(),
                    Field::Barrier(number) => format!("B{number}"),
                    Field::Operand(operand) => match spelling.operand(operand) {
                        name if barrier_number(&name).is_some() => format!("\"{name}\""),
                        name => name,
                    },
                };
                let fields: Vec<String> = fields.into_iter().map(spell).collect();
                push(format!("{mnemonic} {}", fields.join(", ")).trim_end().into(), instruction.line);
            }
        }
    }
    lines
}

pub fn print(machine: &str, code: &Code, listing: &[ListingLine]) -> String {
    let mut text = format!("machine {machine}\n");
    // Writing to a string cannot fail.
    _ = write_declarations(&mut text, &code.interface, &code.spelling());
    text.push('\n');
    listing.iter().for_each(|line| _ = writeln!(text, "{}", line.text));
    text
}
