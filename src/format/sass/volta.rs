//! The control instructions of sm_70 and later, for `barriers` and `hanoi`.

use super::control::{Assembler, Flow, Step};
use super::decoder::{Decoded, ONE, Slot, Unknown};
use super::runtime;
use super::statement::{File, Kind};
use crate::kernel::{Op, Opcode, Operand};
use crate::lift::{Build, Unit};
use crate::machine::{Guard, JumpTable, Label, hanoi};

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
        // What it does where a lane fails its guard is not known.
        if let [test] = self.guard.0[..] {
            self.guard_with(if test.negated { Guard::when(test.condition) } else { Guard::unless(test.condition) });
            self.push(hanoi::Instr::Unmodelled);
            self.guard_with(Guard::ALWAYS);
        }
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
        let members = if self.d.flag("ALL") { u64::MAX.into() } else { self.d.source()? };
        self.label()?;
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
        self.d.ignore(&["NOINC"]);
        if self.d.flag("ABS") {
            runtime::call(&mut self.d)?;
        } else {
            self.d.required(&[("REL", ())])?;
            let jump = match self.d.remaining() {
                1 => hanoi::Instr::Bra(self.label()?),
                _ => hanoi::Instr::Brx(self.jump_from_start(self.functions())?),
            };
            self.push(jump);
        }
        if let Some(&label) = self.address.and_then(|address| self.returns.get(&(address + 16))) {
            self.steps.push(Step::Label(label));
        }
        Ok(())
    }

    fn ret(&mut self) -> Decoded<JumpTable> {
        self.d.required(&[("REL", ())])?;
        self.d.ignore(&["NODEC"]);
        self.jump_from_start(self.returns.iter().map(|(&after, &label)| (after, label)).collect())
    }

    /// A jump to one of `targets`, by a register that counts from the kernel's start.
    fn jump_from_start(&mut self, targets: Vec<(u64, Label)>) -> Decoded<JumpTable> {
        let (address, base) = (self.d.pair()?, self.d.field()?);
        if base.kind != Kind::Label(&self.d.launch.entry.name) {
            return Err(base.unknown());
        }
        Ok(self.table(address, targets))
    }
}

impl Flow for hanoi::Instr {
    fn decode(a: &mut Assembler<Self>) -> Decoded<bool> {
        let opcode = a.d.statement.opcode;
        // Blackwell says what kind of region a barrier is for. Its lanes wait there as before.
        if matches!(opcode, "BSSY" | "BSYNC" | "BREAK") {
            a.d.ignore(&["RECONVERGENT", "RELIABLE"]);
        }
        let control = match opcode {
            "BRA" if a.d.flag("CONV") => Self::Bra(a.convergence_branch(Guard::unless)?),
            "BRA" if a.d.flag("DIV") => Self::Bra(a.convergence_branch(Guard::when)?),
            "BRA" => Self::Bra(a.branch()?),
            "BRX" | "BRXU" => Self::Brx(a.jump_table()?),
            "BSSY" => Self::Bssy(a.barrier()?, a.label()?),
            "BSYNC" => Self::Bsync(a.barrier()?),
            "BREAK" => {
                a.second_guard()?;
                Self::Break(a.barrier()?)
            }
            "BMOV" => return a.move_barrier().map(|()| true),
            "YIELD" => Self::Yield,
            "WARPSYNC" if a.d.flag("COLLECTIVE") => return a.collective().map(|()| true),
            "ENDCOLLECTIVE" => return Ok(true),
            "WARPSYNC" if a.d.flag("ALL") => Self::Warpsync(u64::MAX.into()),
            // The lanes of each mask go on by themselves, which they always do on our machines.
            "WARPSYNC" if a.d.flag("EXCLUSIVE") => Self::Warpsync(a.d.source()?),
            "WARPSYNC" => Self::Warpsync(a.d.source()?),
            "BAR" => a.block_barrier().map(|()| Self::Gather)?,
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
