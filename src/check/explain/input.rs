//! An input in words, such as `a = 2, in = [1, 0, 3]`.

use crate::kernel::{ArgKind, ArgValue, Argument, Buffer, Interface, Space};
use crate::warp::Memory;
use crate::warp::scalar::signed;

/// The most values that are listed for one name.
const LISTED: usize = 64;

pub fn number(bits: u64, width: u8, is_float: bool) -> String {
    match width {
        // Two formats have this width.
        16 if is_float => format!("{bits:#06x}"),
        32 if is_float => format!("{:?} ({bits:#x})", f32::from_bits(bits as u32)),
        _ if is_float => format!("{:?} ({bits:#x})", f64::from_bits(bits)),
        3.. if signed(bits, width) < 0 => format!("{bits} ({})", signed(bits, width)),
        _ => bits.to_string(),
    }
}

fn list(values: impl Iterator<Item = String>) -> String {
    let mut values: Vec<String> = values.take(LISTED + 1).collect();
    if values.len() > LISTED {
        values[LISTED] = "…".into();
    }
    format!("[{}]", values.join(", "))
}

fn in_lane(value: &ArgValue, lane: u32) -> u64 {
    match value {
        ArgValue::PerLane(values) => values.get(lane as usize).copied().unwrap_or(0),
        ArgValue::Uniform(value) => *value,
        ArgValue::Pointer(_) => 0,
    }
}

/// `flag` says whether it is poison or `undef`. A pointer to its own buffer needs no words.
fn argument(input: &Interface, argument: &Argument, flag: Option<&Argument>) -> Option<String> {
    let undefined = |lane| match flag.map_or(0, |flag| in_lane(&flag.value, lane)) {
        0 => None,
        ArgKind::POISON => Some("poison".to_string()),
        _ => Some("undef".to_string()),
    };
    let shown = |lane| {
        undefined(lane)
            .unwrap_or_else(|| number(in_lane(&argument.value, lane), argument.width, argument.kind == ArgKind::Float))
    };
    let value = match (argument.kind, &argument.value) {
        (ArgKind::Definedness | ArgKind::Launch(_), _) => return None,
        (ArgKind::Group(_), _) if input.launch.runs_grid => return None,
        (_, ArgValue::PerLane(_)) if input.lanes > 1 => list((0..input.lanes).map(shown)),
        _ if undefined(0).is_some() => shown(0),
        (ArgKind::Pointer { .. }, &ArgValue::Pointer(buffer)) if input.buffers[buffer].name != argument.name => {
            input.buffers[buffer].name.to_string()
        }
        (_, ArgValue::Pointer(_)) => return None,
        (ArgKind::Pointer { .. }, &ArgValue::Uniform(address)) => match Memory::new(input).split(address) {
            Some((buffer, offset)) => format!("{} + {offset} bytes", input.buffers[buffer].name),
            None if address == 0 => "null".into(),
            None => format!("{address:#x}"),
        },
        _ => shown(0),
    };
    Some(format!("{} = {value}", argument.name))
}

/// The words from the first that is not 0 to the last. Near the start, they are listed from there.
fn contents(buffer: &Buffer) -> Vec<String> {
    let offsets: Vec<i64> = match &buffer.placement.sparse {
        Some(sparse) => sparse.word_offsets().take(buffer.initial.len()).collect(),
        None => (0..buffer.initial.len() as i64).map(|index| 4 * index).collect(),
    };
    let words: Vec<(i64, u32)> =
        offsets.into_iter().map(|offset| offset / 4).zip(buffer.initial.iter().copied()).collect();
    let is_near = |index: i64| (0..LISTED as i64).contains(&index);
    let mut parts = Vec::new();
    if let Some(last) = words.iter().rposition(|&(index, word)| is_near(index) && word != 0) {
        let near = words[..=last].iter().filter(|&&(index, _)| is_near(index));
        parts.push(format!("{} = {}", buffer.name, list(near.map(|(_, word)| word.to_string()))));
    }
    let mut far = words.iter().filter(|&&(index, word)| !is_near(index) && word != 0);
    parts.extend(far.by_ref().take(4).map(|(index, word)| format!("{}[{index}] = {word}", buffer.name)));
    parts.extend(far.next().map(|_| "…".to_string()));
    parts
}

pub fn describe_input(input: &Interface) -> String {
    let mut parts = Vec::new();
    for (id, one) in input.arguments.iter_enumerated() {
        let flag = input.arguments.get(id + 1).filter(|next| next.kind == ArgKind::Definedness);
        parts.extend(argument(input, one, flag));
    }
    for buffer in input.buffers.iter().filter(|buffer| buffer.space == Space::Input) {
        if buffer.is_guessed() && buffer.placement.skew != 0 {
            parts.push(format!("{} is aligned only to {}", buffer.name, 1 << buffer.placement.skew.trailing_zeros()));
        }
        if buffer.placement.is_poison {
            parts.push(format!("{} holds poison", buffer.name));
        } else {
            parts.extend(contents(buffer));
        }
    }
    parts.join(", ")
}

/// `3 lanes`, or `16,16 threads in 2 groups`.
pub fn describe_launch(input: &Interface) -> String {
    let block = match input.launch.block {
        Some(block) if block.count() > 1 => format!("{block} threads"),
        _ => super::counted(input.lanes as usize, "lane"),
    };
    if input.launch.runs_grid { format!("{block} in {} groups", input.launch.grid) } else { block }
}
