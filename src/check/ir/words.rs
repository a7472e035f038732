//! A counterexample in the terms of the IR: results, calls and arguments, where the kernel has buffers.

use super::open::differences;
use super::trial::{Failed, Pair};
use crate::check::judge::Failure;
use crate::check::{Outcome, Side};
use crate::format::llvm::Launch;
use crate::kernel::{ArgValue, BufferId, Interface, Space, Verdict};
use crate::warp::{Access, Memory, Value, pointer_to, scalar::signed};

/// The most values that are listed for one name.
const LISTED: usize = 64;

fn number(bits: u64, width: u8, is_float: bool) -> String {
    match width {
        32 if is_float => format!("{:?} ({bits:#x})", f32::from_bits(bits as u32)),
        _ if is_float => format!("{:?} ({bits:#x})", f64::from_bits(bits)),
        2.. if signed(bits, width) < 0 => format!("{bits} ({})", signed(bits, width)),
        _ => bits.to_string(),
    }
}

fn list(mut values: Vec<String>) -> String {
    if values.len() > LISTED {
        values.splice(LISTED.., ["…".into()]);
    }
    format!("[{}]", values.join(", "))
}

fn describe(input: &Interface, launch: &Launch) -> String {
    let arguments = input.arguments.iter_enumerated().filter(|(id, _)| !launch.poison_flags.contains(id));
    let arguments = arguments.filter_map(|(id, argument)| {
        let at = |value: &ArgValue, lane: usize| match value {
            ArgValue::PerLane(values) => values.get(lane).copied().unwrap_or(0),
            ArgValue::Uniform(value) => *value,
            ArgValue::Pointer(_) => 0,
        };
        let shown =
            |lane| match launch.poison_flags.contains(&(id + 1)) && at(&input.arguments[id + 1].value, lane) == 1 {
                true => "poison".into(),
                false => number(at(&argument.value, lane), argument.width, launch.floats.contains(&id)),
            };
        let value = match argument.value {
            ArgValue::Pointer(buffer) if input.buffers[buffer].name == argument.name => return None,
            ArgValue::Pointer(buffer) => input.buffers[buffer].name.to_string(),
            ArgValue::Uniform(0) if launch.may_be_null.contains(&id) => "null".into(),
            ArgValue::PerLane(_) if input.lanes > 1 => list((0..input.lanes as usize).map(shown).collect()),
            _ => shown(0),
        };
        Some(format!("{} = {value}", argument.name))
    });
    let buffers = input.buffers.iter().filter(|buffer| buffer.space == Space::Input).filter_map(|buffer| {
        let words = &buffer.initial[..=buffer.initial.iter().rposition(|&word| word != 0)?];
        Some(format!("{} = {}", buffer.name, list(words.iter().map(u32::to_string).collect())))
    });
    let lanes = format!("{} lane{}", input.lanes, if input.lanes == 1 { "" } else { "s" });
    let has_memory = input.buffers.iter().any(|buffer| buffer.space == Space::Input);
    let values: Vec<String> = [lanes].into_iter().chain(arguments).chain(buffers).collect();
    values.join(", ") + if has_memory { "; other memory is 0" } else { "" }
}

/// The `bytes` at slot `slot` of a buffer.
fn slot_value(memory: &Memory, buffer: BufferId, slot: usize, bytes: usize) -> Value {
    memory.read(memory.extents[buffer].start + slot * bytes, bytes)
}

/// What differs in a lane's result, if word `index` is in one.
fn result(launch: &Launch, index: usize, [made, right]: [&Memory; 2]) -> Option<(String, [String; 2])> {
    let (buffer, bytes, parts) = (launch.result?, 4 * launch.result_stride() as usize, launch.result_parts());
    let slot = 4 * index / bytes;
    let (lane, part) = (slot / parts.len(), slot % parts.len());
    let (width, is_float) = parts[part];
    let [made, right] = [made, right].map(|memory| {
        let value = slot_value(memory, buffer, slot, bytes);
        value.defined().map_or(value.to_string(), |bits| number(bits, width, is_float))
    });
    let place = if parts.len() > 1 { format!(" as part {part} of its result") } else { String::new() };
    let message = format!("lane {lane} returns {made}{place}, where the right value is {right}");
    Some((message, [format!("returns {made}"), format!("should return {right}")]))
}

/// What differs in a lane's calls.
fn call(launch: &Launch, index: usize, [made, right]: [&Memory; 2]) -> Option<(String, [String; 2])> {
    let (buffer, slots) = (launch.calls?, Launch::CALL_SLOTS as usize);
    let (lane, wrong) = (index / 2 / slots, index / 2);
    let callee = |memory: &Memory, slot: usize| {
        let number = slot_value(memory, buffer, slot, 8).bits.checked_sub(1)?;
        launch.callees.get_index(number as usize)
    };
    let (mut start, mut turn) = (lane * slots, 1);
    while let Some(next) =
        callee(right, start).map(|it| start + 1 + it.arguments + it.globals).filter(|&next| next <= wrong)
    {
        (start, turn) = (next, turn + 1);
    }
    let [made, right] = [made, right].map(|memory| {
        let Some(callee) = callee(memory, start) else { return "nothing".into() };
        let value = |slot: usize| slot_value(memory, buffer, start + 1 + slot, 8).to_string();
        let arguments: Vec<String> = (0..callee.arguments).map(value).collect();
        let global = (wrong - start).checked_sub(1 + callee.arguments).filter(|&global| global < callee.globals);
        let seen = global.and_then(|global| {
            let name = &memory.extents[launch.exposed.as_ref()?.get(global)?.buffer?].name;
            Some(format!(" with {} in {name}", value(callee.arguments + global)))
        });
        format!("`@{}({})`{}", callee.name, arguments.join(", "), seen.unwrap_or_default())
    });
    let message = format!("call {turn} of lane {lane} is to {made}, where the right one is to {right}");
    Some((message, [format!("calls {made}"), format!("should call {right}")]))
}

fn access(access: Option<Access>, memory: &Memory) -> String {
    access.map_or("nothing".into(), |access| match access.written {
        Some(value) => format!("a volatile store of {value} to {}", memory.describe(access.pointer)),
        None => format!("a volatile load of {}", memory.describe(access.pointer)),
    })
}

pub fn explain(pair: &Pair, failed: &Failed) -> Outcome {
    let Failed { failure, baseline, schedule } = failed;
    let (input, run, launch) = (&baseline.input, pair.logged_target(baseline, schedule), &pair.target.launch);
    let mut outcome = Outcome::new(&input.name, "reference", Verdict::Unknown, "a failure did not happen again");
    if let Some(failure) = *failure {
        outcome = pair.judge(baseline).replay(failure, schedule);
    } else if let Some((right, made)) = pair.volatile_difference(&pair.logged_source(input), &run) {
        let (memory, lane) =
            (&run.warp.data.memory, right.iter().chain(&made).map(|access| access.lane).min().unwrap_or(0));
        let [right, made] = [right, made].map(|access| access.filter(|access| access.lane == lane));
        outcome.verdict = Verdict::Mismatch;
        outcome.message =
            format!("lane {lane} does {}, where the source does {}", access(made, memory), access(right, memory));
        right.iter().for_each(|right| outcome.point_at(Side::Before, right.line, "this access has to stay"));
        made.iter().for_each(|made| outcome.point_at(Side::After, made.line, "this one comes in its place"));
    }
    let source = pair.logged_source(input);
    let memories = [&run.warp.data.memory, &source.warp.data.memory];
    // A call that went wrong is the cause of what differs after it.
    let bound = &baseline.run.warp.data.memory;
    let first_in = |buffer| differences(memories[0], bound).find(|&(id, _)| Some(id) == buffer).map(|(_, index)| index);
    let in_ir_terms = [launch.calls, launch.result].into_iter().find_map(|buffer| {
        let (index, words) = (first_in(buffer)?, if buffer == launch.calls { call } else { result });
        Some((pointer_to(buffer?) + 4 * index as u64, words(launch, index, memories)?))
    });
    if let Some((word, (message, [made, right]))) = in_ir_terms.filter(|_| *failure == Some(Failure::Memory)) {
        outcome.message = message;
        outcome.spots.retain(|spot| !spot.label.contains("store"));
        for (side, run, label) in [(Side::Before, &source, right), (Side::After, &run, made)] {
            let is_write =
                |access: &&Access| access.pointer <= word && word < access.pointer + u64::from(access.width / 8);
            run.warp
                .log
                .accesses
                .iter()
                .flatten()
                .find(is_write)
                .into_iter()
                .for_each(|write| outcome.point_at(side, write.line, &label));
        }
    }
    outcome.notes.retain(|note| !note.starts_with("Input: "));
    outcome.notes.insert(0, format!("Input: {}", describe(input, launch)));
    if schedule.frozen != Default::default() {
        outcome.notes.push("It takes a `freeze` of the output that picks all ones for an undefined value.".into());
    }
    outcome
}
