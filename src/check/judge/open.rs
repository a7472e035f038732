//! A source whose language leaves something to the compiler: what a `freeze` picks, how floats round, a NaN's bits.
//!
//! Two kinds of run settle it. One that makes a *choice* does only what the source may, so if it gives the output's
//! result, that is right. The *widest* run leaves every choice open and so covers all that the source may do, and
//! perhaps more: what differs even from that is wrong. Anything in between proves nothing.

use super::loose::{Choice, Loose};
use super::{Failure, Judge, Judgement, first_volatile_difference};
use crate::check::evidence::Skip;
use crate::kernel::{Op, Operand, Verdict};
use crate::reference::Guide;
use crate::run::{Run, Watched};
use crate::warp::{Ending, Frozen, Memory};

/// The most of the output's constants that are tried as what the source picks.
const CONSTANTS: usize = 24;

/// A run of the source in which open values were followed.
struct Traced<'a> {
    ending: Ending,
    memory: Memory,
    loose: Loose<'a>,
}

impl Traced<'_> {
    fn gives(&self, output: &Memory) -> bool {
        self.ending == Ending::Finished && output.first_difference(&self.loose.nearest(&self.memory, output)).is_none()
    }
}

impl<'a> Judge<'a> {
    fn traced(&self, frozen: Frozen, choice: Choice, guide: Option<Guide>) -> Traced<'a> {
        let (mut warp, steps) = self.follower();
        warp.schedule.frozen = frozen;
        let mut watched = Watched { warp, watcher: Loose::new(&self.source.open, choice) };
        let ending = match guide {
            Some(guide) => self.reference.follow(guide, &mut watched, steps),
            None => self.own.drive_concretely(&mut watched, self.source_steps()),
        };
        self.baseline.spend(4 * watched.warp.budget.spent + watched.warp.data.memory.bytes.len() as u64 / 8);
        Traced { ending, memory: watched.warp.data.memory, loose: watched.watcher }
    }

    /// `first` compared `run` with the source's plain run, in which every choice is the first.
    pub(super) fn among_choices(&self, run: &Run, first: Judgement) -> Judgement {
        let (log, open) = (&self.baseline.run.warp.log, &self.source.open);
        let has_picks = log.picked_a_value || log.widened;
        // Undefined bits that stand for too many values accept too much. A machine's own are beyond checking.
        let is_machines_own = self.subject.program().is_some() && run.warp.log.stored_undefined;
        let is_certain = first == Judgement::Holds && !(log.widened && log.stored_undefined && !is_machines_own);
        let may_be_loose = open.any_nan || !open.results.is_empty();
        let may_flush = open.results.values().any(|freedom| freedom.flushes);
        if (is_certain && !may_flush) || !(has_picks || may_be_loose) || self.baseline.run.ending != Ending::Finished {
            return first;
        }

        let plain = self.traced(self.pick(0), Choice::First, None);
        // Whether a subnormal is flushed may be up to the hardware, or may be a must. Neither is modelled.
        if plain.loose.met_subnormal {
            return Judgement::Skipped(Skip::OpenResult);
        }
        if is_certain || !(has_picks || plain.loose.met_any) {
            return first;
        }
        if let Some(settled) = self.find_choice(run, &first, &plain) {
            return settled;
        }
        if let Judgement::Fails(failure) = first
            && self.fails_on_every_choice(run, failure)
        {
            return first;
        }
        if first == Judgement::Holds && self.fails_on_every_choice(run, Failure::Memory) {
            return Judgement::Fails(Failure::Memory);
        }
        match first {
            _ if plain.loose.met_extreme => Judgement::Skipped(Skip::OpenResult),
            Judgement::Unknown(_) => first,
            _ if has_picks => Judgement::Unknown(
                "the results differ where the source has an undefined value, and no choice that was tried explains it"
                    .into(),
            ),
            _ => Judgement::Unknown(
                "the results differ where they depend on rounding, a NaN's bits, a zero's sign or the address of a \
                 local variable, which the source leaves open"
                    .into(),
            ),
        }
    }

    /// Whether some value of the source's is loose on this input.
    pub fn may_round_otherwise(&self) -> bool {
        let open = &self.source.open;
        (open.any_nan || !open.results.is_empty())
            && *self.baseline.is_loose.get_or_init(|| self.traced(self.pick(0), Choice::First, None).loose.met_any)
    }

    fn pick(&self, bits: u64) -> Frozen {
        if self.baseline.run.warp.log.widened { Frozen::Narrowly(bits) } else { Frozen::To(bits) }
    }

    /// Looks for a run of the source that gives the output's result, or that has undefined behaviour.
    fn find_choice(&self, run: &Run, first: &Judgement, plain: &Traced) -> Option<Judgement> {
        let output = &run.warp.data.memory;
        let can_match = run.ending == Ending::Finished && *first != Judgement::Fails(Failure::Volatile);
        let settles = |traced: &Traced| match &traced.ending {
            Ending::Trapped(trap) if trap.verdict != Verdict::Unknown => {
                Some(Judgement::Skipped(Skip::UndefinedBehaviour))
            }
            _ if can_match && traced.gives(output) => Some(self.but_for_volatiles(run)),
            _ => None,
        };
        if let Some(settled) = settles(plain) {
            return Some(settled);
        }
        if self.baseline.shares_memory() && self.can_search() {
            for guide in self.guides(&run.warp, None) {
                if can_match && self.traced(self.pick(0), Choice::First, Some(guide)).gives(output) {
                    return Some(Judgement::Holds);
                }
            }
        }
        if plain.loose.met_open_bits {
            for choice in [Choice::OperandsNan, Choice::QuietedNan, Choice::FullNan, Choice::OtherSign] {
                if let Some(settled) = settles(&self.traced(self.pick(0), choice, None)) {
                    return Some(settled);
                }
            }
        }
        let log = &self.baseline.run.warp.log;
        if log.picked_a_value || log.widened {
            for bits in self.likely_picks(output, &plain.memory) {
                if let Some(settled) = settles(&self.traced(self.pick(bits), Choice::First, None)) {
                    return Some(settled);
                }
            }
        }
        None
    }

    /// Memory is right. The values of volatile stores may be as open as memory was, but not their number or place.
    fn but_for_volatiles(&self, run: &Run) -> Judgement {
        match first_volatile_difference(&self.baseline.run.warp, &run.warp) {
            Some(difference) if !difference.is_in_value && !self.baseline.shares_memory() => {
                Judgement::Unknown("the volatile accesses differ where the source leaves a value open".into())
            }
            _ => Judgement::Holds,
        }
    }

    /// What a compiler is likely to have picked: a boundary, what it gave, or one of its constants.
    fn likely_picks(&self, output: &Memory, source: &Memory) -> Vec<u64> {
        let mut picks = indexmap::IndexSet::from([u64::MAX, 1, 0x5555_5555_5555_5555, 0x8000_0000_8000_8080]);
        if let Some((buffer, index, _)) = output.first_difference(source)
            && let Some(ours) = output.namesake(source, buffer)
        {
            let word = |index| output.words(ours).nth(index).map_or(0, |word| word.bits);
            picks.extend([word(index), word(index & !1) | word(index | 1) << 32]);
        }
        let operands = self.subject.kernel().into_iter().flat_map(|kernel| kernel.ops().flat_map(Op::operands));
        for operand in operands {
            if let (Operand::Imm(bits), ..CONSTANTS) = (operand, picks.len()) {
                picks.insert(bits);
            }
        }
        picks.into_iter().collect()
    }

    /// The source's memory with all that it leaves open accepting anything, if no choice can take it elsewhere.
    pub fn widest_memory(&self, output: &Memory) -> Option<Memory> {
        let widest = self.traced(Frozen::Open, Choice::First, None);
        let is_bounded =
            widest.ending == Ending::Finished && !widest.loose.is_steered && !self.baseline.shares_memory();
        is_bounded.then(|| widest.loose.widest(&widest.memory, output))
    }

    fn fails_on_every_choice(&self, run: &Run, failure: Failure) -> bool {
        let (source, output) = (&self.baseline.run.warp, &run.warp.data.memory);
        let Some(widest) = self.widest_memory(output) else { return false };
        match failure {
            Failure::Volatile => first_volatile_difference(source, &run.warp).is_some_and(|it| !it.is_in_value),
            Failure::Memory | Failure::Convergence => {
                output.first_difference(&widest).is_some() || output.is_less_defined(&source.data.memory, &widest)
            }
            _ => true,
        }
    }
}
