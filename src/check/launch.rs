//! The launch of a check: what the user asks for, else what the code declares, else a guess.

use indexmap::IndexSet;

use super::inputs::{Plan, first_guess};
use super::judge::Baseline;
use super::trial::Bench;
use crate::kernel::{ArgKind, Axis, Buffer, Dimensions, Interface, LaunchValue, Space, Verdict};
use crate::run::{Origin, Runner, Subject};
use crate::warp::Ending;

/// The registers of all running warps together. Each takes up to a kilobyte.
const MOST_REGISTERS: usize = 300_000;

/// The source's interface as it is launched, and how inputs vary that. An error says why it cannot be launched.
pub fn plan(bench: &Bench, subjects: &[Option<&Subject>]) -> Result<(Interface, Plan), String> {
    let (mut start, asked) = (bench.own.interface().clone(), &bench.settings.launch);
    let subjects: Vec<&Subject> = subjects.iter().flatten().copied().collect();
    let has_unusual = subjects.iter().any(|subject| !matches!(subject, Subject::Program(_, Origin::Lowered)));
    let mut plan = Plan {
        is_declared: bench.is_declared,
        lanes: start.lanes,
        varies_lanes: false,
        is_solitary: false,
        has_unusual,
        has_unseen_calls: bench.source.is_some_and(|source| source.has_unseen_calls),
        guessed_block: None,
        needs_block: false,
    };
    if bench.is_declared {
        fits(&start, bench, &subjects)?;
        return Ok((start, plan));
    }
    for subject in &subjects {
        let (own, theirs) = (&mut start.launch, subject.interface().launch);
        (own.most_lanes, own.most_threads) =
            (own.most_lanes.min(theirs.most_lanes), own.most_threads.min(theirs.most_threads));
        start.lanes = start.lanes.min(own.most_lanes);
    }
    start.launch_as(asked)?;
    fits(&start, bench, &subjects)?;

    // It takes more than one lane to show what a machine does.
    let is_open = asked.is_open() && start.launch.block.is_none();
    let has_machine = subjects.iter().any(|subject| subject.program().is_some());
    plan.is_solitary =
        is_open && !has_machine && asked.groups.is_none() && bench.source.is_some_and(|source| source.is_solitary);
    if plan.is_solitary {
        start.lanes = 1;
    }
    (plan.lanes, plan.varies_lanes) = (start.lanes, is_open && start.lanes > 1);
    // Our own forms of a kernel have the launch of one warp written into them.
    let is_tied = |subject: &&Subject| match subject {
        Subject::Kernel(output) => output.is_declared,
        Subject::Program(_, origin) => *origin == Origin::Written,
    };
    if plan.varies_lanes && start.launch.most_threads > 0 && !subjects.iter().any(is_tied) {
        plan.needs_block = bench.own.has_barriers || uses_shared_memory(&start) || axes(&start) > 1;
        let blocks = candidates(&start, plan.needs_block);
        let mut blocks = blocks.into_iter().filter(|&it| fits(&with_block(&start, it), bench, &subjects).is_ok());
        plan.guessed_block = if plan.needs_block { best(bench, &start, blocks) } else { blocks.next() };
    }
    Ok((start, plan))
}

fn with_block(start: &Interface, block: Dimensions) -> Interface {
    let mut launched = start.clone();
    launched.set_block(block);
    launched
}

/// Whether every side can run with the launch of `input`.
fn fits(input: &Interface, bench: &Bench, subjects: &[&Subject]) -> Result<(), String> {
    if input.running_warps() == 1 && input.launch.shared_bytes.is_none() {
        return Ok(());
    }
    let runners: Vec<Runner> = subjects.iter().map(|subject| subject.runner()).collect();
    for runner in runners.iter().chain([&bench.own]) {
        runner.bind(input).verify().map_err(|error| format!("with this launch, {error}"))?;
        let registers = match (runner.kernel(), runner.program()) {
            (Some(kernel), _) => kernel.registers.len(),
            (_, program) => program.map_or(0, |program| program.code().registers.len()),
        };
        if registers * input.running_warps() as usize > MOST_REGISTERS {
            return Err(format!(
                "{} warps of {registers} registers are too many: ask for fewer",
                input.running_warps()
            ));
        }
        // A compiler takes a thread's lane from its id.
        let (is_listing, lanes) = (runner.program().is_some() && !runner.is_lowered(), runner.interface().lanes);
        if is_listing && !bench.is_declared && input.warps() > 1 && input.lanes != lanes {
            return Err(format!("a block of its processor has warps of {lanes} lanes, not {}", input.lanes));
        }
    }
    Ok(())
}

fn uses_shared_memory(interface: &Interface) -> bool {
    interface.buffers.iter().any(|it| (it.space == Space::Shared && it.is_guessed()) || shared_bytes(it) > 0)
}

fn shared_bytes(buffer: &Buffer) -> u64 {
    match (buffer.space, buffer.placement.dynamic_from) {
        (Space::Shared, Some(before)) => before,
        (Space::Shared, None) if !buffer.is_guessed() => buffer.bytes(1),
        _ => 0,
    }
}

/// How many axes the code asks a thread's id along.
fn axes(interface: &Interface) -> usize {
    let reads = |axis| interface.arguments.iter().any(|it| it.kind == ArgKind::Launch(LaunchValue::ThreadId(axis)));
    if reads(Axis::Z) { 3 } else { 1 + usize::from(reads(Axis::Y)) }
}

/// The blocks that the code may be meant for, the likeliest first.
fn candidates(start: &Interface, needs_block: bool) -> Vec<Dimensions> {
    let warp = start.lanes;
    let mut sizes = Vec::new();
    // A shared array often has one element a thread.
    for element in [4, 8, 16] {
        let lengths = start.buffers.iter().map(|buffer| shared_bytes(buffer) / element);
        sizes.extend(lengths.filter_map(|length| u32::try_from(length).ok()).filter(|it| it.is_multiple_of(32)));
    }
    sizes.retain(|&size| size > warp && needs_block);
    sizes.truncate(3);
    sizes.extend([2 * warp, 256, 128, 512, 1024, start.launch.most_threads, 192, 96, 384]);
    let shaped: &[[u32; 3]] = match axes(start) {
        1 => &[],
        2 => &[[16, 16, 1], [32, 8, 1], [32, 16, 1], [32, 32, 1], [8, 8, 1], [16, 8, 1], [16, 4, 1], [32, 4, 1]],
        _ => &[[8, 4, 4], [8, 8, 8], [4, 4, 4], [16, 16, 1], [32, 8, 1], [8, 4, 2], [4, 2, 2]],
    };
    // Cooperative groups read the ids along all axes, whatever the block is.
    let rows = sizes.into_iter().filter(|&size| size > warp).map(|size| [size, 1, 1]);
    let blocks: IndexSet<[u32; 3]> = shaped.iter().copied().chain(rows).collect();
    blocks.into_iter().map(Dimensions).filter(|block| block.count() <= start.launch.most_threads.into()).collect()
}

/// The first of `blocks` on which the code has no trouble with a plain input. If there is none, one where it only
/// has a race, so that a smaller block does not hide that.
fn best(bench: &Bench, start: &Interface, blocks: impl Iterator<Item = Dimensions>) -> Option<Dimensions> {
    let (mut first, mut racy) = (None, None::<Dimensions>);
    let runs = |block: Option<Dimensions>| {
        let input = first_guess(start, block, bench.settings);
        let mut recording = bench.recording(input.kind, false, &input.values);
        recording.most_work /= 8;
        let run = Baseline::new(&bench.own, input, recording, bench.settings).run;
        let has_race = run.conflicts().iter().any(|it| !it.is_harmless && !it.is_volatile);
        let fails = match &run.ending {
            Ending::Trapped(trap) => trap.verdict != Verdict::Unknown,
            _ => run.hangs(),
        };
        (fails, has_race)
    };
    let is_row = |block: Dimensions| block.0[1..] == [1, 1];
    for block in blocks {
        first = first.or(Some(block));
        // One row would hide a race between rows.
        if is_row(block) && racy.is_some_and(|racy| !is_row(racy)) {
            break;
        }
        match runs(Some(block)) {
            (false, false) => return Some(block),
            (false, true) => racy = racy.or(Some(block)),
            (true, _) => {}
        }
    }
    if racy.is_none() && runs(None) == (false, false) { None } else { racy.or(first) }
}
