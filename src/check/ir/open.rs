//! A difference on an input where the source had a choice: a `freeze`, a NaN's bits, or a fast-math flag.
//!
//! The source is run again with every chosen bit left undefined, which covers all that it may do. What differs
//! even from that is wrong. Otherwise the target is right if some choice gives its result, or if it differs only
//! as floats may. Anything else proves nothing.

use super::trial::{Failed, Pair, Tried};
use crate::check::Run;
use crate::check::baseline::Baseline;
use crate::check::judge::Judgement;
use crate::kernel::{BufferId, Op, Operand};
use crate::warp::{Ending, Frozen, Memory, Schedule, Value};

/// How far apart rounding in another order can leave two results, relative to the larger or to 1.
const TOLERANCE: f64 = 1e-3;
/// The most of the target's constants that are tried as a choice.
const CONSTANTS: usize = 24;

/// Each observed word of `target` that does not refine that of `source`.
pub fn differences<'a>(target: &'a Memory, source: &'a Memory) -> impl Iterator<Item = (BufferId, usize)> + 'a {
    let observed = source.extents.iter_enumerated().filter(|(_, extent)| extent.space.is_observed());
    observed.flat_map(|(id, _)| {
        let words = target.words(id).zip(source.words(id)).enumerate();
        words.filter(|(_, (made, right))| !made.refines(*right)).map(move |(index, _)| (id, index))
    })
}

/// The word read as a float, and the two words that it is one of as a double.
fn as_floats(memory: &Memory, buffer: BufferId, index: usize) -> [Option<f64>; 2] {
    let word = |index| memory.words(buffer).nth(index).and_then(Value::defined);
    let double = word(index & !1).zip(word(index | 1)).map(|(low, high)| f64::from_bits(high << 32 | low));
    [word(index).map(|bits| f32::from_bits(bits as u32).into()), double]
}

impl Pair<'_> {
    fn differs_only_as_floats_may(&self, target: &Memory, source: &Memory) -> bool {
        let (rounds_freely, types) = (self.source.traits.rewrites_floats, self.source.traits.float_types);
        // Small integers read as such floats.
        let is_tiny = |value: f64| value != 0.0 && value.abs() < f32::MIN_POSITIVE.into();
        let is_near = |a: f64, b: f64| {
            rounds_freely
                && !is_tiny(a)
                && !is_tiny(b)
                && (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()).max(1.0)
                && (a - b).is_finite()
        };
        let is_alike = |(a, b): (f64, f64)| a == b || (a.is_nan() && b.is_nan()) || is_near(a, b);
        differences(target, source).all(|(buffer, index)| {
            let readings = as_floats(target, buffer, index).into_iter().zip(as_floats(source, buffer, index));
            readings.zip(types).filter_map(|((made, right), fits)| made.zip(right).filter(|_| fits)).any(is_alike)
        })
    }

    /// Whether the source gives the target's result, or has undefined behaviour, if its `freeze`s pick other bits.
    fn try_other_picks(&self, plain: &Baseline, run: &Run) -> Option<Tried> {
        let (made, right) = (&run.warp.data.memory, &plain.run.warp.data.memory);
        let results = differences(made, right).take(2).flat_map(|(buffer, index)| {
            let [single, double] = as_floats(made, buffer, index);
            [single.map(|_| made.word(buffer, index).bits), double.map(f64::to_bits)]
        });
        let literal = |operand| if let Operand::Imm(bits) = operand { Some(bits) } else { None };
        let constants = self.target.kernel.ops().flat_map(Op::operands).filter_map(literal).take(CONSTANTS);
        [u64::MAX, 1].into_iter().chain(results.flatten()).chain(constants).find_map(|bits| {
            let (baseline, _) = self.baseline(&plain.input, Frozen::To(bits));
            let is_alike =
                run.ending == Ending::Finished && self.differs_only_as_floats_may(made, &baseline.run.warp.data.memory);
            let holds = || (is_alike || self.judge(&baseline).judge(run) == Judgement::Holds).then_some(Tried::Holds);
            baseline.flaw().map(Tried::Skipped).or_else(holds)
        })
    }

    pub fn among_choices(&self, plain: &Baseline, run: &Run, schedule: Schedule, is_tame: bool) -> Tried {
        let traits = self.source.traits;
        let (widest, _) = self.baseline(&plain.input, Frozen::Open);
        let is_finished = run.ending == Ending::Finished;
        let (made, right) = (&run.warp.data.memory, &plain.run.warp.data.memory);
        if widest.run.ending == Ending::Finished {
            let bound = &widest.run.warp.data.memory;
            // No choice gives an undefined word where the plain run has a defined one.
            let is_undefined = |(id, index)| made.word(id, index).undefined & !right.word(id, index).undefined != 0;
            let is_never_poison = |&(id, index): &_| !bound.word(id, index).poison;
            let stays_undefined = is_finished && differences(made, right).filter(is_never_poison).any(is_undefined);
            let baseline = if stays_undefined { self.baseline(&plain.input, Frozen::default()).0 } else { widest };
            if let Judgement::Fails(failure) = self.judge(&baseline).judge(run) {
                return Tried::Fails(Box::new(Failed { failure: Some(failure), baseline, schedule }));
            }
        }
        if is_finished && self.differs_only_as_floats_may(made, right) {
            return Tried::Holds;
        }
        match traits.freezes.then(|| self.try_other_picks(plain, run)) {
            Some(Some(settled)) => settled,
            Some(None) if !traits.rewrites_floats => Tried::Unknown("the results differ where the source freezes an undefined value, and no choice that was tried explains it".into()),
            _ if is_tame && traits.rewrites_floats => {
                Tried::Unknown("the results differ by more than rounding, but fast-math flags leave them open".into())
            }
            _ => Tried::Skipped("fast-math flags, a NaN's bits or an address leave the source's result open"),
        }
    }
}
