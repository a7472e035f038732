//! Reads operands and data operations, and gives ids to the names in them.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use strum::IntoEnumIterator;

use super::declarations::buffer_name;
use super::tokens::Mnemonic;
use super::{SyntaxError, Tokens, suggestion};
use crate::kernel::{
    Action, ArgId, Atomic, Barrier, Collective, Company, Dest, Interface, Location, Name, Op, OpKind, Opcode, Operand,
    Reg, WarpReg, limits,
};

/// How a warp register is read: each lane its own bit, or all 64 bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum View {
    Lane,
    All,
}

/// How `name` is read if it names a warp register: `p1` and `P1` are predicates, and `s1`, `exec`,
/// `vcc` and `scc` are scalars.
pub(super) fn default_view(name: &str) -> Option<View> {
    let numbered = name.len() > 1 && name.bytes().skip(1).all(|byte| byte.is_ascii_digit());
    match name.as_bytes().first()? {
        b'p' | b'P' if numbered => Some(View::Lane),
        b's' if numbered => Some(View::All),
        _ => matches!(name, "exec" | "vcc" | "scc").then_some(View::All),
    }
}

fn warp_register(word: &str) -> Option<(&str, View)> {
    match word.split_once('.') {
        Some((name, "lane")) => default_view(name).and(Some((name, View::Lane))),
        Some((name, "all")) => default_view(name).and(Some((name, View::All))),
        _ => Some((word, default_view(word)?)),
    }
}

/// Whether a machine program reads `word` as a warp register.
pub(super) fn is_reserved(word: &str) -> bool {
    warp_register(word).is_some()
}

/// The names that a file has used so far.
pub struct Scope {
    pub(crate) interface: Interface,
    arguments: FxHashMap<Name, ArgId>,
    pub(crate) registers: IndexSet<Name, FxBuildHasher>,
    /// `None` in a kernel, where no name is special.
    pub(crate) warp_registers: Option<IndexSet<Name, FxBuildHasher>>,
}

impl Scope {
    pub(crate) fn new(interface: Interface) -> Scope {
        let arguments = interface.arguments.iter_enumerated().map(|(id, arg)| (arg.name.clone(), id)).collect();
        Scope { interface, arguments, registers: IndexSet::default(), warp_registers: None }
    }

    pub(crate) fn operand(&mut self, tokens: &mut Tokens) -> Result<Operand, SyntaxError> {
        if tokens.at_literal() {
            return tokens.literal().map(Operand::Imm);
        }
        if tokens.eat("lane") {
            return Ok(Operand::Lane);
        }
        if tokens.eat("&") {
            return buffer_name(&self.interface, tokens).map(Operand::Address);
        }
        if tokens.eat("?") {
            let poison = tokens.eat("poison");
            return if poison { Ok(Operand::Poison) } else { tokens.expect("undef").map(|()| Operand::Undef) };
        }
        let used = self.registers.len() + self.warp_registers.as_ref().map_or(0, IndexSet::len);
        if used > limits::REGISTERS {
            return Err(tokens.error(format!("there are more registers than the limit of {}", limits::REGISTERS)));
        }
        if let Some(known) = &mut self.warp_registers
            && let Some((name, view)) = warp_register(tokens.peek())
        {
            tokens.take();
            let reg = WarpReg::new(known.insert_full(name.into()).0);
            return Ok(if view == View::Lane { Operand::Pred(reg) } else { Operand::Warp(reg) });
        }
        let name = tokens.name("a register, `lane` or a number")?;
        Ok(match self.arguments.get(&name) {
            Some(&argument) => Operand::Arg(argument),
            None => Operand::Reg(Reg::new(self.registers.insert_full(name).0)),
        })
    }

    pub(crate) fn dest(&mut self, tokens: &mut Tokens) -> Result<Dest, SyntaxError> {
        let at = *tokens;
        match self.operand(tokens)? {
            Operand::Reg(reg) => Ok(Dest::Reg(reg)),
            Operand::Warp(reg) => Ok(Dest::Warp(reg)),
            Operand::Pred(reg) => Ok(Dest::Pred(reg)),
            _ => Err(at.error(format!("`{}` cannot be assigned: it is not a register", at.peek()))),
        }
    }

    fn operands(&mut self, tokens: &mut Tokens, count: usize) -> Result<Vec<Operand>, SyntaxError> {
        let read = |position| {
            if position > 0 {
                tokens.expect(",")?;
            }
            self.operand(tokens)
        };
        (0..count).map(read).collect()
    }

    fn location(&mut self, tokens: &mut Tokens, mnemonic: Mnemonic) -> Result<Location, SyntaxError> {
        let buffer = if tokens.peek() == "[" { None } else { Some(buffer_name(&self.interface, tokens)?) };
        tokens.expect("[")?;
        let index = self.operand(tokens)?;
        tokens.expect("]")?;
        Ok(Location { buffer, index, width: mnemonic.width(), volatile: mnemonic.volatile })
    }

    /// Whether the line holds a data operation.
    pub(crate) fn starts_op(tokens: &Tokens) -> bool {
        let base = tokens.peek().split('.').next();
        tokens.peek_second() == "=" || matches!(base, Some("store" | "assume" | "syncwarp" | "barrier" | "bar"))
    }

    pub(crate) fn op(&mut self, tokens: &mut Tokens) -> Result<Op, SyntaxError> {
        let mut dest = None;
        if tokens.peek_second() == "=" {
            dest = Some(self.dest(tokens)?);
            tokens.take();
        }
        let at = *tokens;
        if at.peek().starts_with("bar.") {
            return Ok(self.barrier(dest, tokens)?.at(at.line()));
        }
        let mnemonic = tokens.mnemonic()?;
        let op: Op = match (dest, mnemonic.base) {
            (Some(dest), _) => self.assignment(dest, mnemonic, &at, tokens)?,
            (None, "store") => {
                let to = self.location(tokens, mnemonic)?;
                tokens.expect(",")?;
                Op::store(to, self.operand(tokens)?)
            }
            (None, "assume") => OpKind::Assume(self.operand(tokens)?).into(),
            (None, "syncwarp") => OpKind::Sync(self.operand(tokens)?).into(),
            (None, "barrier") if self.interface.launch.block.is_some() => {
                Barrier::new(Action::Sync, Company::Any).plain_op()
            }
            (None, "barrier") => OpKind::Sync(Operand::Imm(u64::MAX)).into(),
            (None, _) => return Err(at.expected("an operation")),
        };
        let takes_width = op.location().is_some() || matches!(op.kind, OpKind::Compute { .. });
        if (mnemonic.volatile && op.location().is_none()) || (mnemonic.width.is_some() && !takes_width) {
            return Err(at.error(format!("`{}` takes no such suffix", mnemonic.base)));
        }
        op.verify_widths().map_err(|error| at.error(error.message))?;
        Ok(op.at(at.line()))
    }

    /// `bar.sync id, count`, or `dest = bar.sync id, count, vote`.
    fn barrier(&mut self, dest: Option<Dest>, tokens: &mut Tokens) -> Result<Op, SyntaxError> {
        let at = *tokens;
        let Some((barrier, _)) = Barrier::spellings().find(|(_, mnemonic)| mnemonic == at.peek()) else {
            return Err(at.expected("`bar.sync`, `bar.arrive` or `bar.wait`, perhaps with `.aligned` or `.all`"));
        };
        tokens.take();
        let operands = self.operands(tokens, 2 + usize::from(dest.is_some()))?;
        match dest {
            None => Ok(barrier.op(operands[0], operands[1])),
            Some(dest) if barrier.action == Action::Sync => {
                Ok(barrier.counting_op(dest, [operands[0], operands[1], operands[2]]))
            }
            Some(_) => Err(at.error("only `bar.sync` counts votes")),
        }
    }

    fn assignment(
        &mut self,
        dest: Dest,
        mnemonic: Mnemonic,
        at: &Tokens,
        tokens: &mut Tokens,
    ) -> Result<Op, SyntaxError> {
        let base = mnemonic.base;
        if let Some(opcode) = base.parse::<Opcode>().ok().filter(|opcode| opcode.is_pure()) {
            Ok(Op::compute(dest, opcode, mnemonic.width(), &self.operands(tokens, opcode.arity())?))
        } else if let Ok(collective) = base.parse::<Collective>() {
            Ok(Op::collective(dest, collective, &self.operands(tokens, collective.arity())?))
        } else if let Ok(atomic) = base.parse::<Atomic>() {
            let at = self.location(tokens, mnemonic)?;
            tokens.expect(",")?;
            Ok(Op::atomic(dest, atomic, at, &self.operands(tokens, atomic.arity())?))
        } else if base == "load" {
            Ok(Op::load(dest, self.location(tokens, mnemonic)?))
        } else {
            let known = (Opcode::iter().filter(|opcode| opcode.is_pure()).map(<&str>::from))
                .chain(Collective::iter().map(<&str>::from))
                .chain(Atomic::iter().map(<&str>::from))
                .chain(["load"]);
            let mut error = at.expected("an operation");
            error.message += &suggestion(base, known);
            Err(error)
        }
    }
}

/// Labels, which may be used before they are defined. Each gets a number at its first mention.
pub(crate) struct Labels<'a, T> {
    first_mention_and_value: IndexMap<Name, (Tokens<'a>, Option<T>), FxBuildHasher>,
}

impl<'a, T: Copy> Labels<'a, T> {
    pub fn new() -> Self {
        Labels { first_mention_and_value: IndexMap::default() }
    }

    pub fn mention(&mut self, tokens: &mut Tokens<'a>) -> Result<usize, SyntaxError> {
        let at = *tokens;
        let entry = self.first_mention_and_value.entry(tokens.name("a label")?);
        let number = entry.index();
        entry.or_insert((at, None));
        Ok(number)
    }

    /// Reads `name:`.
    pub fn define(&mut self, tokens: &mut Tokens<'a>, value: T) -> Result<Name, SyntaxError> {
        let at = *tokens;
        let number = self.mention(tokens)?;
        let name = { at }.name("a label")?;
        if self.first_mention_and_value[number].1.replace(value).is_some() {
            return Err(at.error(format!("label `{name}` is defined twice")));
        }
        tokens.expect(":").map(|()| name)
    }

    /// Each label's name and value, by its number.
    pub fn resolve(&self) -> Result<Vec<(Name, T)>, SyntaxError> {
        let all = &self.first_mention_and_value;
        let resolve = |(name, (at, value)): (&Name, &(Tokens, Option<T>))| match value {
            Some(value) => Ok((name.clone(), *value)),
            None => {
                let defined = all.iter().filter(|(_, (_, value))| value.is_some()).map(|(name, _)| &**name);
                Err(at.error(format!("there is no label `{name}`{}", suggestion(name, defined))))
            }
        };
        all.iter().map(resolve).collect()
    }
}
