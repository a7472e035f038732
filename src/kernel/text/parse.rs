//! Reads a kernel.

use std::str::FromStr;

use index_vec::IndexVec;

use super::{Declarations, Labels, Scope, SyntaxError, Tokens, lines, suggestion};
use crate::kernel::{Block, BlockId, Kernel, Name, Op, OpKind, Operand, Terminator, limits};

const STATEMENTS: [&str; 11] =
    ["jump", "branch", "switch", "call", "ret", "exit", "unreachable", "store", "assume", "syncwarp", "barrier"];

impl FromStr for Kernel {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Kernel, SyntaxError> {
        let mut lines = lines(text).peekable();
        let mut declarations = Declarations::new();
        while let Some(mut tokens) = lines.next_if(Declarations::starts) {
            declarations.read(&mut tokens)?;
        }
        let mut parser = Parser {
            scope: Scope::new(declarations.interface),
            labels: Labels::new(),
            blocks: IndexVec::new(),
            open: None,
            operations: 0,
        };
        lines.try_for_each(|tokens| parser.line(tokens))?;
        parser.finish(text.lines().count())
    }
}

struct OpenBlock<'a> {
    name: Name,
    label: Tokens<'a>,
    ops: Vec<Op>,
}

struct Parser<'a> {
    scope: Scope,
    labels: Labels<'a, BlockId>,
    /// Until `finish`, their targets are the numbers of labels.
    blocks: IndexVec<BlockId, Block>,
    open: Option<OpenBlock<'a>>,
    operations: usize,
}

impl<'a> Parser<'a> {
    fn line(&mut self, mut tokens: Tokens<'a>) -> Result<(), SyntaxError> {
        if self.blocks.len() > limits::BLOCKS || self.operations > limits::OPERATIONS {
            let (blocks, operations) = (limits::BLOCKS, limits::OPERATIONS);
            return Err(
                tokens.error(format!("the kernel is past the limit of {blocks} blocks and {operations} operations"))
            );
        }
        if tokens.peek_second() == ":" {
            self.require_closed()?;
            let label = tokens;
            let name = self.labels.define(&mut tokens, self.blocks.next_idx())?;
            self.open = Some(OpenBlock { name, label, ops: Vec::new() });
            if tokens.at_end() {
                return Ok(());
            }
        }
        if Declarations::starts(&tokens) {
            return Err(tokens.error("declarations go above the first block"));
        }
        let Some(mut open) = self.open.take() else {
            let mut error = tokens.expected(if self.blocks.is_empty() {
                "a declaration, or a label such as `entry:`"
            } else {
                "a label, since the block above has ended"
            });
            error.message += &suggestion(tokens.peek(), Declarations::KEYWORDS);
            return Err(error);
        };
        let line = tokens.line();
        if Scope::starts_op(&tokens) {
            open.ops.push(self.scope.op(&mut tokens)?);
            self.operations += 1;
            self.open = Some(open);
        } else {
            let terminator = if tokens.eat("unreachable") {
                open.ops.push(Op::from(OpKind::Assume(Operand::Imm(0))).at(line));
                Terminator::Exit
            } else {
                self.terminator(&mut tokens)?
            };
            self.blocks.push(Block { name: open.name, ops: open.ops, terminator, line });
        }
        tokens.end()
    }

    fn require_closed(&self) -> Result<(), SyntaxError> {
        let Some(open) = &self.open else { return Ok(()) };
        Err(open.label.error(format!("block `{}` does not end with `jump`, `branch` or `exit`", open.name)))
    }

    fn target(&mut self, tokens: &mut Tokens<'a>) -> Result<BlockId, SyntaxError> {
        self.labels.mention(tokens).map(BlockId::new)
    }

    fn next_target(&mut self, tokens: &mut Tokens<'a>) -> Result<BlockId, SyntaxError> {
        tokens.expect(",")?;
        self.target(tokens)
    }

    fn terminator(&mut self, tokens: &mut Tokens<'a>) -> Result<Terminator, SyntaxError> {
        let at = *tokens;
        let mnemonic = tokens.mnemonic()?;
        Ok(match at.peek() {
            "jump" => Terminator::Jump(self.target(tokens)?),
            "branch" => {
                let condition = self.scope.operand(tokens)?;
                Terminator::branch(condition, self.next_target(tokens)?, self.next_target(tokens)?)
            }
            "call" => Terminator::Call { callee: self.target(tokens)?, next: self.next_target(tokens)? },
            "ret" => Terminator::Return,
            "exit" => Terminator::Exit,
            _ if mnemonic.base == "switch" && !mnemonic.volatile => {
                let (value, width) = (self.scope.operand(tokens)?, mnemonic.width());
                let default = self.next_target(tokens)?;
                let mut cases = Vec::new();
                while tokens.eat(",") {
                    let case = tokens.literal_of(width)?;
                    tokens.expect(":")?;
                    cases.push((case, self.target(tokens)?));
                }
                Terminator::Switch { value, width, cases, default }
            }
            word => {
                let mut error = at.expected("a statement such as `x = add a, b`");
                error.message += &suggestion(word, STATEMENTS);
                return Err(error);
            }
        })
    }

    fn finish(mut self, last_line: usize) -> Result<Kernel, SyntaxError> {
        self.require_closed()?;
        if self.blocks.is_empty() {
            return Err(SyntaxError::new(
                last_line.max(1),
                1,
                "the kernel has no block: add one such as `entry: exit`",
            ));
        }
        let labels = self.labels.resolve()?;
        for block in &mut self.blocks {
            block.terminator.rename(|label| labels[label.index()].1);
        }
        let registers = self.scope.registers.into_iter().collect();
        let mut kernel = Kernel { registers, blocks: self.blocks, ..Kernel::new(self.scope.interface) };
        kernel.return_from_unreachable();
        kernel.verify()?;
        Ok(kernel)
    }
}

impl Kernel {
    /// Ends each `unreachable` block of a subroutine with `ret`, as a subroutine's blocks must.
    pub(crate) fn return_from_unreachable(&mut self) {
        let mut in_main = index_vec::index_vec![false; self.blocks.len()];
        let mut work = vec![Kernel::ENTRY];
        while let Some(id) = work.pop() {
            if !std::mem::replace(&mut in_main[id], true) {
                work.extend(self.blocks[id].terminator.successors());
            }
        }
        let has_calls = self.has_calls();
        for (block, in_main) in self.blocks.iter_mut().zip(in_main) {
            if has_calls && !in_main && block.is_unreachable() {
                block.terminator = Terminator::Return;
            }
        }
    }
}

impl Block {
    /// Whether it ends as `unreachable` does.
    pub(crate) fn is_unreachable(&self) -> bool {
        self.terminator == Terminator::Exit
            && self.ops.last().is_some_and(|op| op.kind == OpKind::Assume(Operand::Imm(0)))
    }
}
