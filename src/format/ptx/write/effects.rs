//! Operations on memory, and across lanes.

use super::values::Class::{self, B32, B64};
use super::{Writer, base, emit, state_space};
use crate::kernel::{Action, Atomic, Barrier, Collective, Company, Location, Op, OpKind, Operand, Space, low_bits};
use crate::transform::Unsupported;

impl Writer<'_> {
    pub(super) fn op(&mut self, op: &Op) -> Result<(), Unsupported> {
        let (dest, result, width) = match op.kind {
            OpKind::Compute { dest, opcode, width, args } => {
                (dest, self.compute(opcode, width, args)?, opcode.result_width(width))
            }
            OpKind::Load { dest, from } => {
                let (instruction, address) = self.access("ld", &from);
                (dest, self.result(Class::holding(from.width), &instruction, &[&address]), from.width)
            }
            OpKind::Store { to, value } => {
                let (value, (instruction, address)) = (self.unsigned(value, to.width), self.access("st", &to));
                emit!(self, "{instruction} {address}, {value}");
                return Ok(());
            }
            OpKind::Atomic { dest, atomic, at, args } => (dest, self.atomic(atomic, &at, args)?, at.width),
            _ if op.reads_any_lane() => return Err(Unsupported("PTX cannot read lanes that are elsewhere".into())),
            OpKind::Barrier { dest, barrier, args } => match (dest, self.barrier(barrier, dest.is_some(), args)?) {
                (Some(dest), Some(votes)) => (dest, votes, 32),
                _ => return Ok(()),
            },
            OpKind::Collective { dest, collective, args } => {
                let (result, class) = self.collective(collective, args);
                (dest, result, class.bits())
            }
            OpKind::Sync(mask) => {
                let (mask, lanes) = (self.unsigned(mask, 32), low_bits(self.kernel.interface.lanes as u8));
                let members = self.define(B32, "and.b", &[&mask, &format!("{lanes:#x}")]);
                emit!(self, "bar.warp.sync {members}");
                return Ok(());
            }
            OpKind::Assume(_) | OpKind::Mark(_) => return Ok(()),
        };
        self.assign(dest, result, Class::holding(width));
        Ok(())
    }

    /// Gives the number of votes, if it `counts` those.
    fn barrier(
        &mut self,
        barrier: Barrier,
        counts: bool,
        [id, count, vote]: [Operand; 3],
    ) -> Result<Option<String>, Unsupported> {
        let mut spell =
            |operand| if let Operand::Imm(value) = operand { value.to_string() } else { self.unsigned(operand, 32) };
        let has_count = count != Operand::Imm(0);
        let operands = if has_count { format!("{}, {}", spell(id), spell(count)) } else { spell(id) };
        let stem = if barrier.company == Company::Any { "barrier" } else { "bar" };
        match (barrier.action, counts) {
            (Action::Sync, true) => {
                let vote = self.condition(vote);
                return Ok(Some(self.define(B32, &format!("{stem}.red.popc.u"), &[&operands, &vote])));
            }
            (Action::Sync, false) => emit!(self, "{stem}.sync {operands}"),
            (Action::Arrive, false) if has_count => emit!(self, "{stem}.arrive {operands}"),
            _ => return Err(Unsupported("PTX has no `bar.wait`, and its `bar.arrive` needs a count".into())),
        }
        Ok(None)
    }

    fn space(&self, at: &Location) -> Option<Space> {
        at.buffer.map(|id| self.kernel.interface.buffers[id].space)
    }

    /// The state space as a modifier, and the address in brackets.
    fn address(&mut self, at: &Location) -> (String, String) {
        let address = match at.buffer {
            None => self.unsigned(at.index, 64),
            Some(id) => {
                let class = Class::holding(self.width(at.index));
                let (index, size) = (self.unsigned(at.index, class.bits()), (at.width / 8).to_string());
                let offset =
                    self.result(B64, if class == B32 { "mul.wide.u32" } else { "mul.lo.u64" }, &[&index, &size]);
                self.define(B64, "add.u", &[&base(id), &offset])
            }
        };
        (self.space(at).map_or(String::new(), |space| format!(".{}", state_space(space))), format!("[{address}]"))
    }

    fn access(&mut self, verb: &str, at: &Location) -> (String, String) {
        let (space, address) = self.address(at);
        let volatile = if at.volatile && self.space(at) != Some(Space::Private) { ".volatile" } else { "" };
        (format!("{verb}{volatile}{space}.u{}", at.width), address)
    }

    fn atomic(&mut self, atomic: Atomic, at: &Location, args: [Operand; 2]) -> Result<String, Unsupported> {
        if at.width < 32 || self.space(at) == Some(Space::Private) {
            return Err(Unsupported("PTX has no atomics on private memory, or on fewer than 32 bits".into()));
        }
        let operation = match atomic {
            Atomic::Cas => "cas.b",
            Atomic::Exch => "exch.b",
            Atomic::Add | Atomic::Arrive | Atomic::Sub => "add.u",
            Atomic::And => "and.b",
            Atomic::Or => "or.b",
            Atomic::Xor => "xor.b",
            Atomic::Min => "min.s",
            Atomic::Max => "max.s",
            Atomic::Minu => "min.u",
            Atomic::Maxu => "max.u",
            Atomic::Fadd => "add.f",
            Atomic::Fmin | Atomic::Fmax => return Err(Unsupported("PTX has no atomic minimum of floats".into())),
            Atomic::Inc if at.width == 32 => "inc.u",
            Atomic::Dec if at.width == 32 => "dec.u",
            Atomic::Inc | Atomic::Dec => return Err(Unsupported("PTX counts atomically only on 32 bits".into())),
        };
        let (class, (space, address)) = (Class::holding(at.width), self.address(at));
        let mut values: Vec<String> = args[..atomic.arity()].iter().map(|&arg| self.unsigned(arg, at.width)).collect();
        if atomic == Atomic::Sub {
            values[0] = self.define(class, "neg.s", &[&values[0]]);
        }
        // A kernel's atomics are sequentially consistent. Without fences, PTX's are relaxed.
        emit!(self, "membar.cta");
        let old = self.define(class, &format!("atom{space}.{operation}"), &[&address, &values.join(", ")]);
        emit!(self, "membar.cta");
        Ok(old)
    }

    /// Each acts on the lanes that happen to be together, as in the kernel.
    fn collective(&mut self, collective: Collective, [a, b]: [Operand; 2]) -> (String, Class) {
        let active = self.define(B32, "activemask.b", &[]);
        let source = match collective {
            Collective::Activemask => return (active, B32),
            Collective::Ballot => {
                let holds = self.condition(a);
                return (self.define(B32, "vote.sync.ballot.b", &[&holds, &active]), B32);
            }
            Collective::Readfirst => {
                let reversed = self.define(B32, "brev.b", &[&active]);
                self.define(B32, "clz.b", &[&reversed])
            }
            _ => self.unsigned(b, 6),
        };
        // A shift by 32 or more gives 0. A lane whose source is not there reads itself, and drops that.
        let shifted = self.define(B32, "shr.u", &[&active, &source]);
        let (bit, own) = (self.cut(shifted, 1), self.unsigned(Operand::Lane, 32));
        let is_there = self.compare("ne.b32", &bit, "0");
        let source = self.define(B32, "selp.b", &[&source, &own, &is_there]);
        let class = Class::holding(self.width(a));
        let value = self.unsigned(a, class.bits());
        let shuffle = |writer: &mut Writer, word: String| {
            let word = writer.convert(word, class, B32);
            writer.define(B32, "shfl.sync.idx.b", &[&word, &source, "31", &active])
        };
        let mut result = shuffle(self, value.clone());
        if class == B64 {
            let high = self.define(B64, "shr.u", &[&value, "32"]);
            let pair = format!("{{{result}, {}}}", shuffle(self, high));
            result = self.define(B64, "mov.b", &[&pair]);
        }
        (self.define(class, "selp.b", &[&result, "0", &is_there]), class)
    }
}
