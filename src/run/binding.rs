//! Gives a compiler's output the launch and the input of its source.

use crate::kernel::{ArgKind, ArgValue, Argument, Interface, Launch, Space};

/// The interface `own`, launched as the source is on `input`.
pub fn bind(own: &Interface, input: &Interface) -> Interface {
    let (mut own, Launch { block, grid, runs_grid, shared_bytes, .. }) = (own.clone(), input.launch);
    (own.lanes, own.launch) = (input.lanes, Launch { block, grid, runs_grid, ..own.launch });
    bind_buffers(&mut own, input);
    follow_dynamic_shared_memory(&mut own, input);
    own.size_shared_memory(shared_bytes);
    bind_arguments(&mut own, input);
    own
}

/// Buffers pair by name. The launch gives the contents of inputs, and the sizes of what is observed. Other
/// contents are the code's own.
fn bind_buffers(own: &mut Interface, input: &Interface) {
    for (their_id, theirs) in input.buffers.iter_enumerated() {
        let is_in_place = own.buffers.get(their_id).is_some_and(|ours| ours.name == theirs.name);
        let namesake = if is_in_place { Some(their_id) } else { own.buffer_named(&theirs.name) };
        let Some(id) = namesake else {
            if theirs.space.is_observed() {
                own.buffers.push(theirs.clone());
            }
            continue;
        };
        let ours = &mut own.buffers[id];
        if theirs.space == Space::Input {
            ours.clone_from(theirs);
        } else if let (Some(_), Some(sparse)) = (&ours.placement.sparse, &theirs.placement.sparse) {
            ours.store_also(sparse.spans.iter().cloned(), |_| None);
        } else if theirs.space.is_observed() {
            (ours.size, ours.space, ours.placement.sparse) =
                (theirs.size, theirs.space, theirs.placement.sparse.clone());
        }
    }
}

/// A listing has its dynamic shared memory in a buffer of its own, which has to grow as the source's has.
fn follow_dynamic_shared_memory(own: &mut Interface, input: &Interface) {
    /// How far past the static variables it may start, for alignment and for what the driver reserves.
    const SLACK: i64 = 2048;
    let dynamic = input.buffers.iter().filter(|buffer| buffer.placement.dynamic_from.is_some());
    let spans: Vec<_> = dynamic.filter_map(|it| it.placement.sparse.as_ref()).flat_map(|it| &it.spans).collect();
    for buffer in own.buffers.iter_mut().filter(|buffer| input.buffer_named(&buffer.name).is_none()) {
        if let (Some(before), true) = (buffer.placement.dynamic_from, buffer.is_guessed()) {
            let before = before as i64 / 4 * 4;
            buffer.store_also(spans.iter().map(|span| span.start + before..span.end + before + SLACK), |_| None);
        }
    }
}

/// Arguments pair by name, or else by position. The launch's own values need no partner.
fn bind_arguments(own: &mut Interface, input: &Interface) {
    let is_given = |argument: &&Argument| !matches!(argument.kind, ArgKind::Launch(_));
    let pairs_by_position = own.arguments.iter().filter(is_given).count() == input.arguments.len();
    for id in own.arguments.indices() {
        let ours = &own.arguments[id];
        if !is_given(&ours) {
            continue;
        }
        let by_position =
            if pairs_by_position && !matches!(ours.kind, ArgKind::Group(_)) { input.arguments.get(id) } else { None };
        let Some(theirs) = input.argument_named(&ours.name).map(|id| &input.arguments[id]).or(by_position) else {
            continue;
        };
        match theirs.value {
            ArgValue::Pointer(buffer) => {
                if let Some(same) = own.buffer_named(&input.buffers[buffer].name) {
                    own.arguments[id].value = ArgValue::Pointer(same);
                }
            }
            ref value => own.arguments[id].value = value.clone(),
        }
    }
}
