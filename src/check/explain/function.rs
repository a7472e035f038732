//! A difference in a function's own terms: its result and its calls, which the kernel keeps in buffers.

use super::input::number;
use crate::kernel::{BufferId, Calls, Observed, Returned};
use crate::warp::{Memory, SOME_OBJECT, Value};

/// A sentence, and labels for the output's line and the source's.
type Words = (String, [String; 2]);

/// What it means that word `index` of `buffer` differs between the output's memory and the source's.
pub fn in_terms_of_function(
    observed: &Observed,
    buffer: BufferId,
    index: usize,
    memories: [&Memory; 2],
) -> Option<Words> {
    if memories.iter().any(|memory| memory.namesake(memories[1], buffer) != Some(buffer)) {
        return None;
    }
    match observed {
        Observed { result: Some(returned), .. } if returned.buffer == buffer => Some(result(returned, index, memories)),
        Observed { calls: Some(calls), .. } if calls.buffer == buffer => Some(call(calls, index, memories)),
        _ => None,
    }
}

/// The `bytes` at slot `slot` of a buffer.
fn slot_value(memory: &Memory, buffer: BufferId, slot: usize, bytes: usize) -> Value {
    let extent = &memory.extents[buffer];
    if (slot + 1) * bytes > extent.bytes { Value::UNDEFINED } else { memory.read(extent.start + slot * bytes, bytes) }
}

fn result(returned: &Returned, index: usize, memories: [&Memory; 2]) -> Words {
    let Returned { buffer, slot_bytes, parts } = returned;
    let slot = 4 * index / slot_bytes;
    let (lane, part) = (slot / parts.len(), slot % parts.len());
    let (width, is_float) = parts[part];
    let [made, right] = memories.map(|memory| {
        let value = slot_value(memory, *buffer, slot, *slot_bytes);
        value.defined().map_or(value.to_string(), |bits| number(bits, width, is_float))
    });
    let place = if parts.len() > 1 { format!(" as part {part} of its result") } else { String::new() };
    let message = format!("lane {lane} returns {made}{place}, where the right value is {right}");
    (message, [format!("returns {made}"), format!("should return {right}")])
}

fn call(calls: &Calls, index: usize, memories: [&Memory; 2]) -> Words {
    let slots = Calls::SLOTS as usize;
    let (lane, wrong) = (index / 2 / slots, index / 2);
    let callee = |memory: &Memory, slot: usize| {
        calls.callees.get(slot_value(memory, calls.buffer, slot, 8).bits.checked_sub(1)? as usize)
    };
    // The calls before the wrong one are the same on both sides.
    let (mut start, mut turn) = (lane * slots, 1);
    while let Some(earlier) = callee(memories[1], start)
        && start + earlier.arguments + earlier.digests < wrong
    {
        (start, turn) = (start + 1 + earlier.arguments + earlier.digests, turn + 1);
    }
    let [made, right] = memories.map(|memory| {
        let Some(callee) = callee(memory, start) else { return "nothing".into() };
        let argument = |position: usize| {
            let value = slot_value(memory, calls.buffer, start + 1 + position, 8);
            match value.defined() {
                Some(bits) if memory.split(bits).is_some() => format!("&{}", memory.describe(bits)),
                Some(bits) if (SOME_OBJECT..SOME_OBJECT + (1 << 20)).contains(&bits) => match bits - SOME_OBJECT {
                    0 => "&local".into(),
                    offset => format!("&local + {offset}"),
                },
                _ => value.to_string(),
            }
        };
        format!("`@{}({})`", callee.name, (0..callee.arguments).map(argument).collect::<Vec<_>>().join(", "))
    });
    if callee(memories[1], start).is_some_and(|callee| wrong > start + callee.arguments) {
        let message = format!("call {turn} of lane {lane}, to {made}, can see other memory than it does in the source");
        return (message, ["sees other memory".into(), "the call in the source".into()]);
    }
    let message = format!("call {turn} of lane {lane} is to {made}, where the right one is to {right}");
    (message, [format!("calls {made}"), format!("should call {right}")])
}
