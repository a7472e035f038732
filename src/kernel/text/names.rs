//! Spells operands and data operations so that they read back in.

use index_vec::{Idx, IndexVec};
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::{View, default_view, is_reserved};
use super::tokens::is_word_character;
use crate::kernel::{
    ArgId, Barrier, BlockId, BufferId, Ensure, Interface, Kernel, Location, Mark, Name, Number, Op, OpKind, Operand,
    Reg, Term, WarpReg,
};

fn in_quotes(name: &str) -> String {
    serde_json::Value::from(name).to_string()
}

/// `name`, in quotes unless it is a word.
pub(crate) fn quoted(name: &str) -> String {
    if !name.is_empty() && name.chars().all(is_word_character) { name.into() } else { in_quotes(name) }
}

/// The same names, with a number after each one that came before.
pub(crate) fn unique<'a>(names: impl Iterator<Item = &'a Name> + Clone) -> impl Iterator<Item = Name> {
    let mut taken: FxHashSet<Name> = names.clone().cloned().collect();
    let mut uses = FxHashMap::<&Name, usize>::default();
    names.map(move |name| {
        let count = uses.entry(name).or_default();
        loop {
            *count += 1;
            if *count == 1 {
                return name.clone();
            }
            let numbered = Name::from(format!("{name}.{count}"));
            if taken.insert(numbered.clone()) {
                return numbered;
            }
        }
    })
}

fn all_quoted<'a, I: Idx>(names: impl Iterator<Item = &'a Name> + Clone) -> IndexVec<I, String> {
    unique(names).map(|name| quoted(&name)).collect()
}

pub(super) fn literal(value: u64) -> String {
    match value as i64 {
        small @ -0xffff..=0xffff => small.to_string(),
        _ => format!("{value:#x}"),
    }
}

pub(super) fn sized(mnemonic: &str, width: u8) -> String {
    if width == 32 { mnemonic.into() } else { format!("{mnemonic}.{width}") }
}

/// How each id is written.
pub struct Spelling {
    pub(crate) buffers: IndexVec<BufferId, String>,
    pub(crate) arguments: IndexVec<ArgId, String>,
    pub(crate) blocks: IndexVec<BlockId, String>,
    registers: IndexVec<Reg, String>,
    warp_registers: IndexVec<WarpReg, Name>,
    /// Whether `barrier` is a sync of the warp.
    is_one_warp: bool,
}

impl Spelling {
    pub(crate) fn of_kernel(kernel: &Kernel) -> Spelling {
        Spelling::new(&kernel.interface, &kernel.registers, None, &kernel.block_names())
    }

    /// A machine program has warp registers, and there the names that look like theirs are quoted.
    pub(crate) fn new(
        interface: &Interface,
        registers: &IndexVec<Reg, Name>,
        warp_registers: Option<&IndexVec<WarpReg, Name>>,
        blocks: &IndexVec<BlockId, Name>,
    ) -> Spelling {
        let values = interface.arguments.iter().map(|argument| &argument.name).chain(registers);
        let mut values = unique(values).map(|name| {
            let misread = &*name == "lane"
                || name.starts_with(|c: char| c.is_ascii_digit() || c == '.')
                || (warp_registers.is_some() && is_reserved(&name));
            if misread { in_quotes(&name) } else { quoted(&name) }
        });
        Spelling {
            buffers: all_quoted(interface.buffers.iter().map(|buffer| &buffer.name)),
            arguments: values.by_ref().take(interface.arguments.len()).collect(),
            registers: values.collect(),
            warp_registers: warp_registers.cloned().unwrap_or_default(),
            blocks: all_quoted(blocks.iter()),
            is_one_warp: interface.launch.block.is_none(),
        }
    }

    pub(crate) fn operand(&self, operand: Operand) -> String {
        let warp = |reg: WarpReg, view: View, suffix: &str| {
            let name = &self.warp_registers[reg];
            if default_view(name) == Some(view) { name.to_string() } else { format!("{name}.{suffix}") }
        };
        match operand {
            Operand::Reg(reg) => self.registers[reg].clone(),
            Operand::Warp(reg) => warp(reg, View::All, "all"),
            Operand::Pred(reg) => warp(reg, View::Lane, "lane"),
            Operand::Arg(argument) => self.arguments[argument].clone(),
            Operand::Lane => "lane".into(),
            Operand::Imm(value) => literal(value),
            Operand::Address(buffer) => format!("&{}", self.buffers[buffer]),
            Operand::Undef => "?undef".into(),
            Operand::Poison => "?poison".into(),
        }
    }

    fn location(&self, at: &Location) -> String {
        format!("{}[{}]", at.buffer.map_or("", |buffer| &self.buffers[buffer]), self.operand(at.index))
    }

    pub(crate) fn op(&self, op: &Op) -> String {
        let mut operands: Vec<String> = op.operands().map(|operand| self.operand(operand)).collect();
        let mut mnemonic = match op.kind {
            OpKind::Compute { opcode, width, .. } => sized(opcode.into(), width),
            OpKind::Load { from, .. } => sized("load", from.width),
            OpKind::Store { to, .. } => sized("store", to.width),
            OpKind::Atomic { atomic, at, .. } => sized(atomic.into(), at.width),
            OpKind::Collective { collective, .. } => <&str>::from(collective).into(),
            OpKind::Assume(_) => "assume".into(),
            OpKind::Sync(Operand::Imm(u64::MAX)) if self.is_one_warp => return "barrier".into(),
            OpKind::Barrier { barrier, .. } => {
                Barrier::spellings().find(|(it, _)| *it == barrier).map(|(_, mnemonic)| mnemonic).unwrap_or_default()
            }
            OpKind::Sync(_) => "syncwarp".into(),
            OpKind::Mark(Mark::Block(block)) => format!(".block {}", self.blocks[block]),
            OpKind::Mark(Mark::Branch(block, _)) => format!(".branch {},", self.blocks[block]),
            OpKind::Mark(Mark::Exit) => ".exit".into(),
        };
        if let Some(at) = op.location() {
            operands[0] = self.location(at);
            mnemonic += if at.volatile { ".volatile" } else { "" };
        }
        let dest = op.dest().map(|dest| format!("{} = ", self.operand(dest.into()))).unwrap_or_default();
        format!("{dest}{mnemonic} {}", operands.join(", ")).trim_end().into()
    }

    pub(crate) fn ensure(&self, ensure: &Ensure) -> String {
        let number = |number| match number {
            Number::Literal(value) => literal(u64::from(value)),
            Number::Lane => "lane".into(),
            Number::Lanes => "lanes".into(),
        };
        let term = |term| match term {
            Term::Number(value) => number(value),
            Term::Word(buffer, index) => format!("{}[{}]", self.buffers[buffer], number(index)),
        };
        format!("ensure {} {} {}", term(ensure.left), <&str>::from(ensure.relation), term(ensure.right))
    }
}
