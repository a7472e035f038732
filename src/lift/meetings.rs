//! NVIDIA's votes, shuffles and reductions, which name the lanes that take part.
//!
//! From Volta on, lanes meet at any such instruction with their mask. So each leaves its value in a register that all
//! of those instructions share, waits for the others, and reads theirs wherever they are.

use super::{Bits, Build, Code, Shuffle};
use crate::kernel::Collective::{self, Activemask, Ballot, Poll, Readlane};
use crate::kernel::Opcode::{self, *};
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{OpKind, Reg};

const LANES: u64 = 32;

/// The registers through which lanes see each other.
#[derive(Clone, Copy)]
pub(super) struct Exchange {
    /// Whether the lane is at a meeting now.
    is_present: Reg,
    offer: Reg,
    pub(super) members: Reg,
}

/// What the lanes that have met can ask of each other.
pub struct Met<'a> {
    code: &'a Code,
    members: Operand,
    offer: Operand,
    /// The members that came, if they may be in different places.
    apart: Option<Operand>,
}

impl Met<'_> {
    /// The members that came.
    pub fn present(&self) -> Operand {
        self.apart.unwrap_or_else(|| self.code.wide(And, self.code.across(Activemask, []), self.members))
    }

    /// The members whose offer is not 0.
    fn ballot(&self) -> Operand {
        match self.apart {
            Some(present) => self.code.wide(And, self.code.across(Poll, [self.offer]), present),
            None => self.code.wide(And, self.code.across(Ballot, [self.offer]), self.members),
        }
    }

    /// It means nothing unless `lane` is present.
    pub fn offer_of(&self, lane: Operand) -> Operand {
        self.code.across(if self.apart.is_some() { Readlane } else { Collective::Shuffle }, [self.offer, lane])
    }

    /// Combines the word that `term` makes of each present lane's number and offer.
    fn fold(&self, (opcode, neutral): (Opcode, u32), term: impl Fn(u64, Operand) -> Operand) -> Operand {
        let (code, present, neutral) = (self.code, self.present(), Imm(neutral.into()));
        let mut result = neutral;
        for lane in 0..LANES {
            let term = term(lane, self.offer_of(Imm(lane)));
            result = code.word(opcode, result, code.select(32, code.word(And, present, 1 << lane), term, neutral));
        }
        result
    }
}

impl Code {
    /// A barrier counts whole warps.
    pub fn require_whole_warps(&self, count: Operand) {
        let is_whole = self.word(Eq, self.word(And, count, LANES - 1), 0);
        self.promise(is_whole, "a barrier's count is no multiple of the warp's size");
    }

    /// Has the lanes of `members` meet, each with its `offer` of `width` bits, and `ask` each other. With no members,
    /// the active lanes do.
    pub fn meet<T>(&self, members: Option<Operand>, offer: Operand, width: u8, ask: impl FnOnce(&Met) -> T) -> T {
        let (Some(members), true) = (members, self.meets_anywhere) else {
            if let Some(members) = members {
                self.push(OpKind::Sync(members));
            }
            return ask(&Met { code: self, members: members.unwrap_or(Imm(u64::MAX)), offer, apart: None });
        };
        let exchange = self.exchange.get().unwrap_or_else(|| Exchange {
            is_present: self.variable(),
            offer: self.variable(),
            members: self.variable(),
        });
        self.exchange.set(Some(exchange));
        self.assign(exchange.offer, offer, width);
        self.assign(exchange.is_present, Imm(1), 1);
        self.assign(exchange.members, members, 32);
        self.push(OpKind::Sync(exchange.members.into()));
        let present = self.wide(And, self.across(Poll, [exchange.is_present.into()]), members);
        let answer = ask(&Met { code: self, members, offer: exchange.offer.into(), apart: Some(present) });
        // Nobody may change an offer before all have read it.
        self.push(OpKind::Sync(exchange.members.into()));
        self.assign(exchange.is_present, Imm(0), 1);
        answer
    }

    /// `kind` is `ballot`, `any`, `all` or `uni`.
    pub fn vote(&self, kind: &str, members: Option<Operand>, condition: Operand) -> Option<Operand> {
        self.meet(members, condition, 32, |met| {
            let holds = met.ballot();
            Some(match kind {
                "ballot" => holds,
                "any" => self.wide(Ne, holds, 0),
                "all" => self.wide(Eq, holds, met.present()),
                "uni" => self.either(self.wide(Eq, holds, met.present()), self.wide(Eq, holds, 0)),
                _ => return None,
            })
        })
    }

    /// The word that `shfl` reads, and whether its lane was in range. That of an absent lane is undefined.
    pub fn shuffle(
        &self,
        mode: Shuffle,
        members: Option<Operand>,
        [value, lane, bounds]: [Operand; 3],
    ) -> [Operand; 2] {
        let (source, is_in_range) = self.shuffled_lane(mode, lane, bounds);
        let (is_there, read) =
            self.meet(members, value, 32, |met| (self.has_lane(met.present(), source), met.offer_of(source)));
        [self.select(32, is_there, read, Operand::Undef), is_in_range]
    }

    /// The members that have this lane's `value`, and all that came.
    pub fn matching_lanes(&self, members: Operand, value: Operand, width: u8) -> [Operand; 2] {
        let is_alike = |lane, other| self.word(Shl, self.op(Eq, width, [other, value]), lane);
        self.meet(Some(members), value, width, |met| [met.fold((Or, 0), is_alike), met.present()])
    }

    /// `redux`, whose `operation` is spelled as in LLVM.
    pub fn reduce_lanes(&self, operation: &str, members: Operand, value: Operand) -> Option<Operand> {
        let operation = match operation {
            "add" => (Add, 0),
            "and" => (And, u32::MAX),
            "or" => (Or, 0),
            "xor" => (Xor, 0),
            "min" => (Min, i32::MAX as u32),
            "max" => (Max, i32::MIN as u32),
            "umin" => (Minu, u32::MAX),
            "umax" => (Maxu, 0),
            _ => return None,
        };
        Some(self.meet(Some(members), value, 32, |met| met.fold(operation, |_, other| other)))
    }
}
