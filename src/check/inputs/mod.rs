//! The inputs of one source. They are the same for every output that it is compared with.
//!
//! Code that declares an input gets that one, and some variations. Code that declares none gets plain inputs,
//! then random ones and changes to those that reached a new edge, and last each of its constants.

mod growth;
mod guesses;
mod lanes;
mod sampler;
mod simpler;

use std::hash::{BuildHasher, Hash, Hasher};

use rand::RngExt;
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use growth::grow;
use guesses::{Guesser, PLAIN, align_tightly};
pub use lanes::spare_failing_lanes;
pub use sampler::has_inputs;
use sampler::{Sampler, constants_of, float_widths};
pub use simpler::simpler_inputs;

use super::settings::Settings;
use crate::generate::{pick, rng};
use crate::kernel::{ArgKind, ArgValue, Interface, Purpose, Space, limits};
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
}

pub struct Inputs<'a> {
    plan: Plan,
    settings: &'a Settings,
    runner: &'a Runner<'a>,
    /// There once the first input has been given, if there are others.
    guesser: Option<Guesser<'a>>,
    /// Those that are still to be tried, last first.
    constants: Vec<u64>,
    number: u32,
    count: u32,
    /// The inputs that reached a new edge.
    corpus: Vec<Interface>,
    tried: FxHashSet<u64>,
}

/// The same for inputs that are the same.
pub fn fingerprint(input: &Interface) -> u64 {
    let mut hasher = FxBuildHasher.build_hasher();
    input.lanes.hash(&mut hasher);
    for argument in input.arguments.iter().filter(|argument| !matches!(argument.kind, ArgKind::Launch(_))) {
        argument.value.hash(&mut hasher);
    }
    for buffer in input.buffers.iter().filter(|buffer| buffer.space == Space::Input) {
        (&buffer.initial, buffer.placement.skew, buffer.placement.is_poison).hash(&mut hasher);
    }
    hasher.finish()
}

impl<'a> Inputs<'a> {
    pub fn new(runner: &'a Runner<'a>, plan: Plan, settings: &'a Settings) -> Inputs<'a> {
        let per_sample = match plan.is_solitary {
            // A search of all schedules is made on every input, and takes long.
            _ if plan.is_declared || settings.searches.all_schedules => 1,
            true => LANES_PER_SAMPLE,
            false => WARPS_PER_SAMPLE,
        };
        let mut count = 1 + settings.samples * per_sample;
        if !has_inputs(runner.interface()) {
            // Only the lanes can differ.
            count = count.min(if plan.varies_lanes { 2 } else { 1 });
        }
        let (corpus, tried) = Default::default();
        Inputs { plan, settings, runner, guesser: None, constants: Vec::new(), number: 0, count, corpus, tried }
    }

    /// Further inputs, around the constants that only `output` has.
    pub fn for_output(&self, output: &Runner) -> Inputs<'a> {
        let mut inputs = Inputs::new(self.runner, self.plan, self.settings);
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
        let (declared, sampler) = (self.runner.interface(), Sampler::new(&constants));
        self.guesser = Some(Guesser { declared, sampler, float_widths: float_widths(self.runner) });
        if !self.plan.is_declared && !self.settings.searches.all_schedules && self.count > 2 {
            constants.reverse();
            self.constants = constants;
        }
    }

    /// Keeps an input that reached a new edge, to try changes to it.
    pub fn learn(&mut self, input: &Interface) {
        const LARGEST: u64 = 1 << 16;
        if self.corpus.len() < 256 && input.memory_bytes() < LARGEST + self.runner.interface().memory_bytes() {
            self.corpus.push(input.clone());
        }
    }

    fn guess(&self, guesser: &Guesser, number: u32) -> Input {
        let (rng, Plan { lanes: most, varies_lanes, has_unusual, .. }) = (&mut rng(1, number.into()), self.plan);
        if number < PLAIN {
            // One lane has no race, and so gives a definite verdict where a warp cannot.
            let lanes = if number == 1 && varies_lanes { 1 } else { most };
            return self.classified(guesser.plain(number, lanes), false);
        }
        let is_unusual = has_unusual && number % 4 == 3;
        let lanes = match varies_lanes {
            true if is_unusual => pick(rng, &[most, 1, 1]),
            true => pick(rng, &[most, most, most, 4, 2, 1, 1]).min(most),
            false => most,
        };
        let mut input = match self.corpus.len() {
            known @ 1.. if number > 32 && number % 4 == 1 => {
                guesser.changed(self.corpus[rng.random_range(0..known)].clone(), rng)
            }
            _ => guesser.random(lanes, rng),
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
        let is_unusual = is_unusual || values.lanes != self.plan.lanes;
        Input { values, kind: if is_unusual { InputKind::Unusual } else { InputKind::Ordinary } }
    }

    fn next_constant(&mut self) -> Option<Input> {
        let guesser = self.guesser.as_ref()?;
        let has_memory = guesser.declared.buffers.iter().any(|buffer| buffer.space == Space::Input);
        // Lanes that have no memory to share cannot disturb each other.
        let can_widen = self.plan.is_solitary && !has_memory && self.settings.lanes.is_none();
        let (lanes, taken) = match self.constants.len() {
            0 => return None,
            MANY_CONSTANTS.. if can_widen => (limits::LANES, limits::LANES as usize),
            _ => (self.plan.lanes, 1),
        };
        let constants = self.constants.split_off(self.constants.len() - taken);
        Some(self.classified(guesser.of_constants(&constants, lanes), false))
    }

    fn draw(&mut self) -> Option<Input> {
        let (number, declared) = (self.number, self.runner.interface());
        if number >= self.count {
            return self.next_constant();
        }
        self.number += 1;
        if number == 0 {
            let kind = if self.plan.is_declared { InputKind::Declared } else { InputKind::Ordinary };
            return Some(Input { values: Interface { lanes: self.plan.lanes, ..declared.clone() }, kind });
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
    };
    Inputs::new(&runner, plan, settings).map(|input| input.values).collect()
}
