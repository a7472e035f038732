//! A guess at which added registers will not be read again.
//!
//! Forgetting a register makes it undefined, so a wrong guess cannot hide a fault: it ends the search
//! with an undefined read that does not replay, and the search is then made again without guesses.

use index_vec::{IndexVec, index_vec};

use super::matching::{Matching, Register, Role};
use crate::kernel::{Dest, Operand, Reg};
use crate::machine::{Body, Executable, Field, Pc};

pub struct Dead {
    words: usize,
    /// For each branch mark, by its place among the operations, where its set starts in `sets`.
    starts: Vec<u32>,
    /// The warp registers that are live, as if the warp had one pc and each instruction could fall through.
    sets: Vec<u64>,
    /// The added lane registers that no control instruction names. They carry a lane from one block to the next.
    pub scratch: Vec<usize>,
}

fn set(words: &mut [u64], operand: Operand, is_live: bool) {
    if let Operand::Warp(reg) | Operand::Pred(reg) = operand {
        let (word, bit) = (&mut words[reg.index() / 64], reg.index() % 64);
        *word = *word & !(1 << bit) | u64::from(is_live) << bit;
    }
}

impl Dead {
    /// Past this many words, the sets would cost more than they can save.
    const LARGEST: usize = 1 << 24;

    pub fn guess(program: &dyn Executable, matching: &Matching) -> Option<Dead> {
        let (code, length) = (matching.code, program.len());
        let words = code.warp_registers.len().div_ceil(64);
        if words * (length + code.ops.len()) > Dead::LARGEST {
            return None;
        }
        let outlines: IndexVec<Pc, _> = (0..length).map(|pc| program.outline(Pc::new(pc))).collect();
        let mut is_named: IndexVec<Reg, bool> = index_vec![false; code.registers.len()];
        let mut dead = Dead { words, starts: vec![0; code.ops.len()], sets: Vec::new(), scratch: Vec::new() };
        let (mut live_in, mut live) = (vec![0; words * (length + 1)], vec![0; words]);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            dead.sets.clear();
            let mut goes_back = false;
            for (pc, (guard, body)) in outlines.iter_enumerated().rev() {
                live.copy_from_slice(&live_in[(pc.index() + 1) * words..][..words]);
                match body {
                    Body::Data(stretch) => {
                        for index in stretch.clone().rev() {
                            let op = &code.ops[index];
                            match (matching.roles[index], op.dest()) {
                                (Role::Branch(_), _) => {
                                    dead.starts[index] = dead.sets.len() as u32;
                                    dead.sets.extend(&live);
                                }
                                (Role::Added, Some(dest)) => {
                                    if guard.0.is_empty()
                                        && (matches!(dest, Dest::Warp(_)) || code.mask_register.is_none())
                                    {
                                        set(&mut live, dest.into(), false);
                                    }
                                    op.operands().for_each(|operand| set(&mut live, operand, true));
                                }
                                _ => {}
                            }
                        }
                    }
                    &Body::Sync(mask) => set(&mut live, mask, true),
                    Body::Control((fields, written)) => {
                        for (position, &field) in fields.iter().enumerate() {
                            match field {
                                Field::Operand(Operand::Reg(reg)) => is_named[reg] = true,
                                Field::Operand(operand) => set(&mut live, operand, position >= *written),
                                Field::Label(label) if code.labels[label].1 < length => {
                                    goes_back |= code.labels[label].1 <= pc;
                                    let there = &live_in[code.labels[label].1.index() * words..];
                                    live.iter_mut().zip(there).for_each(|(word, there)| *word |= there);
                                }
                                _ => {}
                            }
                        }
                    }
                }
                guard.0.iter().for_each(|test| set(&mut live, test.condition, true));
                let known = &mut live_in[pc.index() * words..][..words];
                has_changed |= *known != *live;
                known.copy_from_slice(&live);
            }
            has_changed &= goes_back;
        }
        for (register, is_named) in matching.registers.iter().zip(is_named) {
            if let (&Register::Added(number), false) = (register, is_named) {
                dead.scratch.push(number);
            }
        }
        Some(dead)
    }

    /// Whether warp register number `reg` is dead at the branch mark that is operation number `mark`.
    #[inline]
    pub fn is_dead(&self, mark: usize, reg: usize) -> bool {
        self.sets[self.starts[mark] as usize..][..self.words][reg / 64] >> (reg % 64) & 1 == 0
    }
}
