//! A kernel's input as a Vulkan dispatch, so that a driver can repeat a run.

use serde_json::{Value, json};

use crate::kernel::{ArgKind, ArgValue, Dimensions, Interface, low_bits};
use crate::lift::Layout;
use crate::warp::Memory;

/// No driver has room for nearly so many bytes of push constants.
const MOST_PUSHED: usize = 1 << 16;

/// What the run that left `memory` started from. `None` if no dispatch can start like that.
pub fn describe(interface: &Interface, memory: &Memory) -> Option<Value> {
    let (launch, layout) = (interface.launch, Layout::of(interface));
    // A driver runs every block of the grid, and tells a shader the true length of a buffer.
    let runs_all = u64::from(launch.running_groups()) == launch.grid.count();
    let is_made_up = |name: &str| !layout.is_by_order && name.ends_with(".length");
    let has_other_inputs = interface.arguments.iter().any(|argument| {
        is_made_up(&argument.name) || (matches!(argument.kind, ArgKind::Group(_)) && !launch.runs_grid)
    });
    if !runs_all || has_other_inputs {
        return None;
    }

    let mut buffers = Vec::new();
    for &(binding, id) in &layout.buffers {
        let (buffer, extent) = (&interface.buffers[id], &memory.extents[id]);
        // A buffer of guessed size grows where the run reaches past it, with values that the input does not list.
        let spans = extent.placement.sparse.as_ref().map_or(1, |sparse| sparse.spans.len());
        if extent.bytes as u64 != buffer.bytes(interface.running_threads()) || spans > 1 {
            return None;
        }
        let mut words = buffer.initial.clone();
        words.resize(extent.bytes.div_ceil(4), 0);
        buffers.push(json!({ "name": buffer.name, "set": binding.set, "binding": binding.number, "words": words }));
    }

    let mut pushed = Vec::new();
    for &(offset, id) in &layout.push_constants {
        let argument = &interface.arguments[id];
        let ArgValue::Uniform(value) = argument.value else { return None };
        let bytes = offset as usize..offset as usize + usize::from(argument.width.div_ceil(8));
        if bytes.end > MOST_PUSHED {
            return None;
        }
        pushed.resize(pushed.len().max(bytes.end), 0);
        let value = value & low_bits(argument.width);
        pushed[bytes.clone()].copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
    }
    let (Dimensions(threads), Dimensions(groups)) = (interface.block(), launch.grid);
    Some(json!({
        "lanes": interface.lanes,
        "threads": threads,
        "groups": groups,
        "buffers": buffers,
        "push_constants": pushed,
    }))
}
