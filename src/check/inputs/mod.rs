//! The inputs of one source. They are the same for every output that it is compared with.
//!
//! Code that declares an input gets that one, and some variations. Code that declares none gets plain inputs,
//! then random ones and changes to those that reached a new edge, and last each of its constants.

mod growth;
mod guesses;
mod lanes;
mod moderate;
mod sampler;
mod simpler;

use std::hash::{BuildHasher, Hash, Hasher};

use rand::RngExt;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use growth::grow;
pub use guesses::PLAIN;
use guesses::{Guesser, align_tightly};
pub use lanes::spare_failing_lanes;
pub use sampler::has_inputs;
use sampler::{Sampler, constants_of, float_widths};
pub use simpler::simpler_inputs;

use super::settings::Settings;
use crate::generate::{pick, rng};
use crate::kernel::{ArgKind, ArgValue, Dimensions, Interface, Purpose, Space, limits};
use crate::run::Runner;

/// Random inputs for each of `--samples`: of a warp, and of a lane that runs alone.
const WARPS_PER_SAMPLE: u32 = 12;
const LANES_PER_SAMPLE: u32 = 128;
/// With more constants than this, one input tries a constant in each lane.
const MANY_CONSTANTS: usize = 256;
/// The most of an output's own constants that are tried.
const CONSTANTS_OF_OUTPUT: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputKind {
    /// The file's own. Only here do `ensure` lines count.
    Declared,
    Ordinary,
    /// One warp, where a larger block is the better guess.
    OtherLaunch,
    /// Valid, but nothing that the code's author has to expect, such as a null pointer or a part of a warp.
    Unusual,
}

#[derive(Clone)]
pub struct Input {
    pub values: Interface,
    pub kind: InputKind,
}

/// Why an input may be one that never happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speculation {
    /// LLVM allows it, but is on its way to dropping `undef`, and many passes take no care of it.
    UndefArgument,
    /// LLVM allows it too, but copies small objects as integers, which spreads it.
    PoisonInMemory,
    /// A global of the module's own holds another value than at the start.
    State,
}

impl Speculation {
    pub fn of(input: &Interface, declared: &Interface) -> Option<Speculation> {
        let is_undef = |value: &ArgValue| match value {
            ArgValue::Uniform(flag) => flag & ArgKind::UNDEF != 0,
            ArgValue::PerLane(flags) => flags.iter().any(|flag| flag & ArgKind::UNDEF != 0),
            ArgValue::Pointer(_) => false,
        };
        if input.arguments.iter().any(|argument| argument.kind == ArgKind::Definedness && is_undef(&argument.value)) {
            return Some(Speculation::UndefArgument);
        }
        if input.buffers.iter().any(|buffer| buffer.placement.is_poison) {
            return Some(Speculation::PoisonInMemory);
        }
        for (buffer, first) in input.buffers.iter().zip(&declared.buffers) {
            if buffer.placement.purpose == Purpose::State && !growth::has_first_values(buffer, first) {
                return Some(Speculation::State);
            }
        }
        None
    }
}

/// What decides the inputs, besides the code and the settings.
#[derive(Clone, Copy)]
pub struct Plan {
    pub is_declared: bool,
    /// The lanes of most inputs.
    pub lanes: u32,
    /// Whether some inputs have fewer.
    pub varies_lanes: bool,
    /// Whether each input is one lane, and so is cheap.
    pub is_solitary: bool,
    /// Whether some inputs are unusual. They serve only to tell a source from its output.
    pub has_unusual: bool,
    /// See [`crate::kernel::Source::has_unseen_calls`].
    pub has_unseen_calls: bool,
    /// The block of some inputs, where the launch is a guess. The others have one warp.
    pub guessed_block: Option<Dimensions>,
    /// Whether most inputs have it, since the code's threads work together.
    pub needs_block: bool,
}

pub struct Inputs<'a> {
    plan: Plan,
    settings: &'a Settings,
    runner: &'a Runner<'a>,
    /// The code's interface, as it is launched.
    start: &'a Interface,
    /// There once the first input has been given, if there are others.
    guesser: Option<Guesser<'a>>,
    /// Those that are still to be tried, last first.
    constants: Vec<u64>,
    number: u32,
    count: u32,
    /// Whether the inputs from here on are moderate ones.
    is_moderate: bool,
    /// The inputs that reached a new edge.
    corpus: Vec<Interface>,
    tried: FxHashSet<u64>,
}

/// The same for inputs that are the same.
pub fn fingerprint(input: &Interface) -> u64 {
    let mut hasher = FxBuildHasher.build_hasher();
    (input.lanes, input.launch.block).hash(&mut hasher);
    for argument in input.arguments.iter().filter(|argument| !matches!(argument.kind, ArgKind::Launch(_))) {
        argument.value.hash(&mut hasher);
    }
    for buffer in input.buffers.iter().filter(|buffer| buffer.space == Space::Input) {
        (&buffer.initial, buffer.placement.skew, buffer.placement.is_poison).hash(&mut hasher);
    }
    hasher.finish()
}

impl<'a> Inputs<'a> {
    pub fn new(runner: &'a Runner<'a>, start: &'a Interface, plan: Plan, settings: &'a Settings) -> Inputs<'a> {
        let per_sample = match plan.is_solitary {
            // A search of all schedules is made on every input, and takes long.
            _ if plan.is_declared || settings.searches.all_schedules => 1,
            true => LANES_PER_SAMPLE,
            false => WARPS_PER_SAMPLE,
        };
        let mut count = 1 + settings.samples * per_sample;
        if !has_inputs(runner.interface()) {
            // Only the launch can differ.
            count = count.min(if plan.varies_lanes { PLAIN } else { 1 });
        }
        let (corpus, tried) = Default::default();
        let (guesser, constants) = (None, Vec::new());
        Inputs {
            plan,
            settings,
            runner,
            start,
            guesser,
            constants,
            number: 0,
            count,
            is_moderate: false,
            corpus,
            tried,
        }
    }

    /// Drops the inputs that are left, for a round of moderate ones.
    pub fn add_moderate_ones(&mut self) {
        if has_inputs(self.runner.interface()) && !self.settings.searches.all_schedules {
            self.constants.clear();
            self.number = self.number.max(PLAIN);
            (self.count, self.is_moderate) = (self.number + self.settings.samples * WARPS_PER_SAMPLE, true);
        }
    }

    /// Further inputs, around the constants that only `output` has.
    pub fn for_output(&self, output: &Runner) -> Inputs<'a> {
        let mut inputs = Inputs::new(self.runner, self.start, self.plan, self.settings);
        let known: FxHashSet<u64> = constants_of(self.runner).into_iter().collect();
        let mut constants: Vec<u64> = constants_of(output).into_iter().filter(|it| !known.contains(it)).collect();
        constants.truncate(CONSTANTS_OF_OUTPUT);
        let more = if constants.is_empty() { 0 } else { inputs.count / 4 };
        inputs.use_constants(constants);
        (inputs.number, inputs.count) = (self.count, self.count + more);
        (inputs.corpus, inputs.tried) = (self.corpus.clone(), self.tried.clone());
        inputs
    }

    fn use_constants(&mut self, mut constants: Vec<u64>) {
        let (declared, sampler) = (self.start, Sampler::new(&constants));
        let (float_widths, has_untyped_arguments) = (float_widths(self.runner), self.runner.program().is_some());
        self.guesser = Some(Guesser { declared, sampler, float_widths, has_untyped_arguments });
        if !self.plan.is_declared && !self.settings.searches.all_schedules && self.count > 2 {
            constants.reverse();
            self.constants = constants;
        }
    }

    /// Keeps an input that reached a new edge, to try changes to it.
    pub fn learn(&mut self, input: &Interface) {
        const LARGEST: u64 = 1 << 16;
        if self.corpus.len() < 256 && input.memory_bytes() < LARGEST + self.on(self.plan.lanes, 0).memory_bytes() {
            self.corpus.push(input.clone());
        }
    }

    /// The code's interface, with the launch of input `number`, whose warps have `lanes`.
    fn on(&self, lanes: u32, number: u32) -> Interface {
        let mut input = Interface { lanes, ..self.start.clone() };
        let has_block = if self.plan.needs_block { number % 7 != 3 } else { matches!(number % 16, 4 | 5) };
        if let Some(block) = self.plan.guessed_block.filter(|_| has_block && lanes == self.plan.lanes) {
            input.set_block(block);
        }
        input
    }

    fn guess(&self, guesser: &Guesser, number: u32) -> Input {
        let (rng, Plan { lanes: most, varies_lanes, has_unusual, .. }) = (&mut rng(1, number.into()), self.plan);
        if number < PLAIN {
            // One lane has no race, and so gives a definite verdict where a warp cannot.
            let lanes = if number == 1 && varies_lanes { 1 } else { most };
            return self.classified(guesser.plain(number, self.on(lanes, number)), false);
        }
        if self.is_moderate {
            let input = match self.corpus.last() {
                Some(furthest) if number.is_multiple_of(3) => moderate::changed(furthest.clone(), rng),
                _ => moderate::random(self.on(most, 4), &guesser.float_widths, rng),
            };
            return self.classified(input, false);
        }
        let is_unusual = has_unusual && number % 4 == 3;
        let lanes = match varies_lanes {
            true if is_unusual => pick(rng, &[most, 1, 1]),
            true => pick(rng, &[most, most, most, 4, 2, 1, 1]).min(most),
            false => most,
        };
        let mut input = match self.corpus.len() {
            known @ 1.. if number > 32 && number % 4 == 1 => {
                // The newest has got furthest.
                let parent = if rng.random() { known - 1 } else { rng.random_range(0..known) };
                guesser.changed(self.corpus[parent].clone(), rng)
            }
            _ => guesser.random(self.on(lanes, number), rng),
        };
        if is_unusual {
            for _ in 0..pick(rng, &[1, 1, 2, 3]) {
                guesser.make_unusual(&mut input, rng);
            }
        }
        // An output that asks for more alignment than its source shows at once where no buffer has any to spare.
        let is_tight = has_unusual && number % 8 == 2 && align_tightly(&mut input);
        self.classified(input, is_unusual || is_tight)
    }

    fn classified(&self, values: Interface, is_unusual: bool) -> Input {
        let has_block = values.launch.block.is_some();
        let kind = if is_unusual || (values.lanes != self.plan.lanes && !has_block) {
            InputKind::Unusual
        } else if self.plan.needs_block && self.plan.guessed_block.is_some() && !has_block {
            InputKind::OtherLaunch
        } else {
            InputKind::Ordinary
        };
        Input { values, kind }
    }

    /// Whether the next constants go into one input, a lane each. Lanes with no memory cannot disturb each other.
    fn packs_constants(&self) -> bool {
        let has_memory = self.runner.interface().buffers.iter().any(|buffer| buffer.space == Space::Input);
        self.constants.len() >= MANY_CONSTANTS && self.plan.is_solitary && !has_memory && self.settings.launch.is_open()
    }

    fn next_constant(&mut self) -> Option<Input> {
        let guesser = self.guesser.as_ref().filter(|_| !self.constants.is_empty())?;
        let (lanes, taken) =
            if self.packs_constants() { (limits::LANES, limits::LANES as usize) } else { (self.plan.lanes, 1) };
        let constants = self.constants.split_off(self.constants.len() - taken);
        Some(self.classified(guesser.of_constants(&constants, self.on(lanes, 0)), false))
    }

    fn draw(&mut self) -> Option<Input> {
        let (number, declared) = (self.number, self.start);
        // Random inputs would use up the work before they had found all the cases of a large switch.
        if number >= self.count || (number == PLAIN && self.packs_constants()) {
            return self.next_constant();
        }
        self.number += 1;
        if number == 0 {
            let kind = if self.plan.is_declared { InputKind::Declared } else { InputKind::Ordinary };
            return Some(Input { values: self.on(self.plan.lanes, 0), kind });
        }
        if self.guesser.is_none() {
            self.use_constants(constants_of(self.runner));
        }
        let guesser = self.guesser.as_ref()?;
        Some(match self.plan.is_declared {
            true => Input { values: guesser.sampler.variation(declared, number - 1), kind: InputKind::Ordinary },
            false => self.guess(guesser, number),
        })
    }
}

impl Iterator for Inputs<'_> {
    type Item = Input;

    fn next(&mut self) -> Option<Input> {
        loop {
            let mut input = self.draw()?;
            for pin in &self.settings.pins {
                // One lane alone takes each of a list's values in turn.
                pin.apply(&mut input.values, if self.plan.is_solitary { self.number as usize - 1 } else { 0 });
            }
            if self.plan.is_declared || self.tried.insert(fingerprint(&input.values)) {
                return Some(input);
            }
        }
    }
}

/// The input that a programmer would try first, for `block` or else for one warp.
pub fn first_guess(start: &Interface, block: Option<Dimensions>, settings: &Settings) -> Input {
    let mut values = start.clone();
    block.into_iter().for_each(|block| values.set_block(block));
    let mut values =
        Guesser { declared: start, sampler: Sampler::new(&[]), float_widths: Vec::new(), has_untyped_arguments: false }
            .plain(2, values);
    settings.pins.iter().for_each(|pin| pin.apply(&mut values, 0));
    Input { values, kind: InputKind::Ordinary }
}

/// The inputs that a kernel gets when it declares one.
#[cfg(test)]
pub fn sampled(kernel: &crate::kernel::Kernel, settings: &Settings) -> Vec<Interface> {
    let runner = Runner::of_kernel(kernel, crate::run::Origin::Own);
    let plan = Plan {
        is_declared: true,
        lanes: kernel.interface.lanes,
        varies_lanes: false,
        is_solitary: false,
        has_unusual: false,
        has_unseen_calls: false,
        guessed_block: None,
        needs_block: false,
    };
    Inputs::new(&runner, &kernel.interface, plan, settings).map(|input| input.values).collect()
}
