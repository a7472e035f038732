//! The warp-split stack: the groups of lanes that can run, and the instructions that only move them.

use smallvec::{SmallVec, smallvec};

use super::Instr;
use crate::kernel::Verdict;
use crate::machine::{Group, Pc, Program, Status};
use crate::warp::{Domain, Mask, Trap, Trapped, group_by_value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Split {
    pub pc: Pc,
    pub lanes: Mask,
}

/// The last split runs. None is empty.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Splits(pub SmallVec<[Split; 8]>);

impl Splits {
    pub fn new(lanes: Mask) -> Splits {
        Splits(smallvec![Split { pc: Pc::new(0), lanes }])
    }

    #[inline]
    pub fn push(&mut self, pc: Pc, lanes: Mask) {
        if lanes.any() {
            self.0.push(Split { pc, lanes });
        }
    }

    /// Moves the top split to its next instruction, without the `leaving` lanes.
    #[inline(always)]
    pub fn advance(&mut self, leaving: Mask) {
        let Some(top) = self.0.last_mut() else { return };
        (top.pc, top.lanes) = (top.pc + 1, top.lanes - leaving);
        if top.lanes.is_empty() {
            self.0.pop();
        }
    }

    /// Sends `lanes` of the top split to `target`. The larger side runs first, and on a tie the taken one.
    #[inline]
    pub fn branch(&mut self, lanes: Mask, target: Pc, domain: &mut dyn Domain) {
        let Some(top) = self.0.last_mut() else { return };
        let rest = top.lanes - lanes;
        if rest.is_empty() {
            top.pc = target;
            return;
        }
        self.advance(lanes);
        self.push(target, lanes);
        if lanes.any() && !domain.taken_first(lanes.count() >= rest.count()) {
            self.swap_top_two();
        }
    }

    /// Sends each group of the top split to its own target. Larger groups run first.
    pub fn scatter(&mut self, groups: &mut [(Pc, Mask)], domain: &mut dyn Domain) {
        groups.sort_by_key(|&(_, lanes)| (lanes.count(), std::cmp::Reverse(lanes.lowest())));
        self.advance(groups.iter().fold(Mask::NONE, |all, &(_, lanes)| all | lanes));
        for (placed, &(target, lanes)) in groups.iter().enumerate() {
            self.push(target, lanes);
            // Each group may sink below any number of the earlier ones, so every order is open.
            for above in (self.0.len() - placed..self.0.len()).rev() {
                if domain.taken_first(true) {
                    break;
                }
                self.0.swap(above - 1, above);
            }
        }
    }

    pub fn swap_top_two(&mut self) {
        if let [.., second, top] = &mut self.0[..] {
            std::mem::swap(second, top);
        }
    }

    /// Executes a `BRA`, `BRX`, `CALL` or `RET` at `pc`. Any other instruction only moves the split on.
    pub fn transfer(
        &mut self,
        program: &Program<Instr>,
        instr: &Instr,
        pc: Pc,
        lanes: Mask,
        domain: &mut dyn Domain,
    ) -> Trapped<()> {
        match *instr {
            Instr::Bra(target) => self.branch(lanes, program.pc(target), domain),
            Instr::Brx(ref table) => self.scatter(&mut table.groups(program, lanes, domain)?, domain),
            Instr::Unmodelled => {
                let why = "lanes run one collective operation from different places, which is not modelled";
                return Err(Trap::new(Verdict::Unknown, lanes, why));
            }
            Instr::Call(link, target) => {
                domain.assign(link, Some(pc.index() as u64 + 1), lanes);
                self.branch(lanes, program.pc(target), domain);
            }
            Instr::Ret(link) => {
                let to_pc = |(address, lanes): (u64, Mask)| match address < program.instructions.len() as u64 {
                    true => Ok((Pc::new(address as usize), lanes)),
                    false => Err(Trap::fault(lanes, format!("RET goes to {address}, which is outside the program"))),
                };
                let mut groups: SmallVec<[_; 2]> =
                    group_by_value(link, lanes, domain)?.into_iter().map(to_pc).collect::<Trapped<_>>()?;
                self.scatter(&mut groups, domain);
            }
            _ => self.advance(Mask::NONE),
        }
        Ok(())
    }

    pub fn groups(&self) -> impl Iterator<Item = Group> {
        let status = |depth| if depth == 0 { Status::Running } else { Status::Ready };
        self.0.iter().rev().enumerate().map(move |(depth, split)| Group {
            pc: split.pc,
            lanes: split.lanes,
            status: status(depth),
        })
    }

    pub fn describe(&self, program: &Program<Instr>) -> impl Iterator<Item = (String, String)> {
        self.0
            .iter()
            .rev()
            .map(|split| ("WS".into(), format!("{} at {}", program.digits(split.lanes), program.code.place(split.pc))))
    }
}
