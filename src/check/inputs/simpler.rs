//! The steps by which a guessed input is shrunk.

use crate::kernel::{ArgKind, ArgValue, Interface, Purpose, Space};

type Step<'a> = Box<dyn Fn(&mut Interface) + 'a>;

/// The input that step `position` makes of `input`, which may be `input` itself. `None` past the last step.
/// After a success, the same position is the next step of the same kind.
pub fn simpler_inputs(
    input: &Interface,
    declared: &Interface,
    may_drop_lanes: bool,
    position: usize,
) -> Option<Interface> {
    let mut steps: Vec<Step> = Vec::new();
    if may_drop_lanes {
        for lanes in [1, 2, 4, 8, 16, 32, 33, 64] {
            steps.push(Box::new(move |input| (input.lanes, input.launch.block) = (input.lanes.min(lanes), None)));
        }
    }
    for (id, argument) in input.arguments.iter_enumerated() {
        if matches!(argument.kind, ArgKind::Pointer { .. }) {
            steps.push(Box::new(move |input| input.arguments[id].clone_from(&declared.arguments[id])));
        } else if argument.is_number() {
            let ways: [fn(u64) -> u64; 4] = [|_| 0, |value| value.min(1), |value| value >> 8, |value| value >> 1];
            for smaller in ways {
                steps.push(Box::new(move |input| match &mut input.arguments[id].value {
                    ArgValue::Uniform(value) => *value = smaller(*value),
                    ArgValue::PerLane(values) => {
                        *values = values.iter().take(input.lanes as usize).map(|&value| smaller(value)).collect();
                    }
                    ArgValue::Pointer(_) => {}
                }));
            }
        }
    }
    for (id, buffer) in input.buffers.iter_enumerated().filter(|(_, buffer)| buffer.space == Space::Input) {
        let first = &declared.buffers[id];
        steps.push(Box::new(move |input| input.buffers[id].placement.skew = first.placement.skew));
        steps.push(Box::new(move |input| input.buffers[id].placement.is_poison = false));
        // Zeros are no simpler than what a module starts its own global with.
        if buffer.placement.purpose == Purpose::State {
            steps.push(Box::new(move |input| input.buffers[id].clone_from(first)));
            continue;
        }
        for part in [1, 2, 8, usize::MAX] {
            steps.push(Box::new(move |input| {
                let words = &mut input.buffers[id].initial;
                words.truncate(words.len() - words.len().div_ceil(part));
            }));
        }
        // With the tail cut off, the last word is the one that matters.
        steps.push(Box::new(move |input| {
            if let Some((_, others)) = input.buffers[id].initial.split_last_mut() {
                others.fill(0);
            }
        }));
        for at in 0..buffer.initial.len().min(64) {
            steps.push(Box::new(move |input| input.buffers[id].initial[at] = 0));
        }
    }
    let mut simpler = input.clone();
    steps.get(position)?(&mut simpler);
    Some(simpler)
}
