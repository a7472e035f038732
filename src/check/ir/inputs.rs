//! Inputs for a function that declares none.

use rand::RngExt;
use rustc_hash::FxHashSet;

use super::Comparison;
use crate::check::Pin;
use crate::check::inputs::Sampler;
use crate::format::llvm::{Launch, Traits};
use crate::generate::{Rng, pick, rng};
use crate::kernel::{ArgId, ArgValue, Interface, Kernel, OpKind, Space};

/// Floats at which something changes.
const SPECIAL_FLOATS: [f64; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.5,
    0.1,
    16_777_216.0,
    2_147_483_648.0,
    3e38,
    1e-40,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// A step from one block to the next, in the source or in the target.
pub type Edge = (bool, u32, u32);

pub struct Inputs<'a> {
    /// Whether each input is one lane.
    pub is_solitary: bool,
    declared: &'a Interface,
    launch: &'a Launch,
    pins: &'a [Pin],
    lanes: Option<u32>,
    sampler: Option<Sampler<'a>>,
    /// The widths of the floats that the source computes with.
    float_widths: Vec<u8>,
    /// The inputs that reached a new edge.
    corpus: Vec<Interface>,
    edges: FxHashSet<Edge>,
    /// The fingerprints of those that were tried.
    tried: FxHashSet<u64>,
}

fn float(is_tame: bool, width: u8, rng: &mut Rng) -> u64 {
    let tame = f64::from(rng.random_range(1..32)) * pick(rng, &[0.5, 0.5, -0.5]);
    let special = pick(rng, &SPECIAL_FLOATS);
    let value = if is_tame { tame } else { pick(rng, &[tame / 7.0, special, special]) };
    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn set(input: &mut Interface, id: ArgId, mut value: impl FnMut() -> u64) {
    match &mut input.arguments[id].value {
        ArgValue::Uniform(uniform) => *uniform = value(),
        ArgValue::PerLane(values) => *values = (0..input.lanes).map(|_| value()).collect(),
        ArgValue::Pointer(_) => {}
    }
}

impl<'a> Inputs<'a> {
    pub fn new(kernel: &'a Kernel, comparison: &Comparison<'a>) -> Inputs<'a> {
        let Comparison { source, target, settings, lanes } = *comparison;
        let floats = kernel.ops().filter_map(|op| match op.kind {
            OpKind::Compute { opcode, width, .. } if opcode.is_float() => Some(width),
            _ => None,
        });
        let mut float_widths: Vec<u8> = floats.collect();
        float_widths.sort_unstable();
        float_widths.dedup();
        let knows_lanes = |traits: Traits| traits.knows_lanes || traits.has_atomics;
        Inputs {
            is_solitary: !source.launch.is_kernel && !knows_lanes(source.traits) && !knows_lanes(target.traits),
            declared: &kernel.interface,
            launch: &source.launch,
            pins: &settings.pins,
            lanes,
            sampler: Sampler::of(kernel).map(|sampler| sampler.with_constants_of(&target.kernel)),
            float_widths,
            corpus: Vec::new(),
            edges: FxHashSet::default(),
            tried: FxHashSet::default(),
        }
    }

    /// Input `number` of `count`, unless it was tried before, and whether all its floats are small and exact.
    /// The second half are changes to the corpus, and only the last quarter has poison or odd pointers.
    pub fn next(&mut self, number: u32, count: u32) -> Option<(Interface, bool)> {
        let rng = &mut rng(1, number.into());
        let is_change = 2 * number > count && number % 2 == 1 && !self.corpus.is_empty();
        let is_tame = !is_change && !self.float_widths.is_empty() && number % 3 == 1;
        let mut input = if is_change { self.changed(rng) } else { self.fresh(number, is_tame, rng) };
        if 4 * number > 3 * count && !is_tame && rng.random() {
            self.make_odd(&mut input, rng);
        }
        for pin in self.pins {
            pin.apply(&mut input, if self.is_solitary { number as usize } else { 0 });
        }
        let fingerprint = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &input);
        self.tried.insert(fingerprint).then_some((input, is_tame))
    }

    fn fresh(&self, number: u32, is_tame: bool, rng: &mut Rng) -> Interface {
        let most = self.launch.most_lanes;
        let lanes = [4, 32, 4, 1, 4, 2, 64][number as usize % 7].min(most);
        let lanes = if self.is_solitary { 1 } else { self.lanes.unwrap_or(lanes) };
        // The first few are all zeros, which is what locks and counters start as.
        let Some(sampler) = self.sampler.as_ref().filter(|_| number >= 2) else {
            return Interface { lanes, ..self.declared.clone() };
        };
        let mut input = sampler.input_on(lanes, if is_tame { 8 * number } else { number });
        let has_floats = is_tame || number % 3 == 2;
        for &id in self.launch.floats.iter().filter(|_| has_floats) {
            let width = input.arguments[id].width;
            set(&mut input, id, || float(is_tame, width, rng));
        }
        self.launch.poison_flags.iter().for_each(|&flag| set(&mut input, flag, || 0));
        for (id, buffer) in input.buffers.iter_mut_enumerated().filter(|(_, buffer)| buffer.space == Space::Input) {
            if has_floats && !self.float_widths.is_empty() && (is_tame || rng.random()) {
                let width = pick(rng, &self.float_widths);
                for words in buffer.initial.chunks_mut(usize::from(width / 32)) {
                    let bits = float(is_tame, width, rng);
                    words.iter_mut().zip([bits, bits >> 32]).for_each(|(word, half)| *word = half as u32);
                }
            } else if rng.random_ratio(1, 3) {
                buffer.initial.clone_from(&self.declared.buffers[id].initial);
            }
        }
        input
    }

    /// An input of the corpus with a value or two changed.
    fn changed(&self, rng: &mut Rng) -> Interface {
        let mut input = self.corpus[rng.random_range(0..self.corpus.len())].clone();
        let Some(sampler) = &self.sampler else { return input };
        let arguments = input.arguments.indices().filter(|id| !self.launch.poison_flags.contains(id));
        let arguments: Vec<ArgId> = arguments.collect();
        let buffers: Vec<_> = input.buffers.indices().filter(|&id| input.buffers[id].space == Space::Input).collect();
        for _ in 0..rng.random_range(1..=2) {
            let style = pick(rng, &[2, 2, 7]);
            if !arguments.is_empty() && (buffers.is_empty() || rng.random()) {
                let id = pick(rng, &arguments);
                let width = input.arguments[id].width;
                set(&mut input, id, || sampler.value(style, width, rng));
            } else if !buffers.is_empty() {
                let (words, at) = (&mut input.buffers[pick(rng, &buffers)].initial, rng.random_range(0..8));
                words.resize(words.len().max(at + 1), 0);
                words[at] = sampler.value(style, 32, rng) as u32;
            }
        }
        input
    }

    /// Makes an argument poison, or a pointer null or equal to another. On several lanes, aliases would be races.
    fn make_odd(&self, input: &mut Interface, rng: &mut Rng) {
        let Launch { poison_flags, may_alias, may_be_null, .. } = self.launch;
        let name = |flag: ArgId| input.arguments[flag - 1].name.clone();
        let flags = poison_flags.iter().copied().filter(|&flag| self.pins.iter().all(|pin| pin.name != *name(flag)));
        let flags: Vec<ArgId> = flags.collect();
        match rng.random_range(0..4) {
            0 if !may_be_null.is_empty() => input.arguments[pick(rng, may_be_null)].value = ArgValue::Uniform(0),
            0..3 if may_alias.len() > 1 && input.lanes == 1 => {
                input.arguments[pick(rng, may_alias)].value = input.arguments[pick(rng, may_alias)].value.clone();
            }
            _ if !flags.is_empty() => set(input, pick(rng, &flags), || 1),
            _ => {}
        }
    }

    /// Keeps `input` if it reached a new edge, and says so.
    pub fn learn(&mut self, input: &Interface, edges: FxHashSet<Edge>) -> bool {
        let known = self.edges.len();
        self.edges.extend(edges);
        let is_new = self.edges.len() > known;
        self.corpus.extend(is_new.then(|| input.clone()));
        is_new
    }
}

/// Inputs that are each a step simpler than `input`, or equal to it. After a success, the same position is the
/// next step of the same kind.
pub fn simpler_inputs(input: &Interface, may_drop_lanes: bool) -> impl Iterator<Item = Interface> + use<> {
    type Step = Box<dyn Fn(&mut Interface)>;
    let mut steps: Vec<Step> = Vec::new();
    for lanes in [1, 2, 4, 8].into_iter().filter(|_| may_drop_lanes) {
        steps.push(Box::new(move |input| input.lanes = input.lanes.min(lanes)));
    }
    let smaller: [fn(u64) -> u64; 4] = [|_| 0, |value| value.min(1), |value| value >> 8, |value| value >> 1];
    for (id, smaller) in input.arguments.indices().flat_map(|id| smaller.map(|smaller| (id, smaller))) {
        steps.push(Box::new(move |input| match &mut input.arguments[id].value {
            ArgValue::Uniform(value) => *value = smaller(*value),
            ArgValue::PerLane(values) => {
                *values = values.iter().take(input.lanes as usize).map(|&v| smaller(v)).collect()
            }
            ArgValue::Pointer(_) => {}
        }));
    }
    for (id, buffer) in input.buffers.iter_enumerated().filter(|(_, buffer)| buffer.space == Space::Input) {
        for part in [1, 2, 8, usize::MAX] {
            steps.push(Box::new(move |input| {
                let words = &mut input.buffers[id].initial;
                words.truncate(words.len() - words.len().div_ceil(part));
            }));
        }
        for at in 0..buffer.initial.len().min(64) {
            steps.push(Box::new(move |input| input.buffers[id].initial[at] = 0));
        }
    }
    let input = input.clone();
    steps.into_iter().map(move |step| {
        let mut simpler = input.clone();
        step(&mut simpler);
        simpler
    })
}
