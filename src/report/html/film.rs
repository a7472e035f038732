//! Records one run for the page: its rows of lanes, and the machine's state at each instruction.
//!
//! Only a window of a long run is kept, around what went wrong.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::source::block_texts;
use crate::check::Picture;
use crate::kernel::{Interface, Kernel, Mark, OpKind, WarpReg};
use crate::machine::{Executable, Execution, Pc, Status, Step};
use crate::run::{Origin, Subject};
use crate::warp::{Domain, Mask, Schedule, Warp};

const ROWS_BEFORE: usize = 200;
const ROWS_AFTER: usize = 40;
const FRAMES: usize = 1200;
const STEPS: u64 = 200_000;
/// For each warp of a block.
const BLOCK_STEPS: u64 = 20_000;
/// A run with no marks that goes round for ever is shown for this many instructions.
const UNMARKED_STEPS: u64 = 400;

/// A mask is a string of digits, since a script's numbers hold only 53 bits.
pub fn shoot(
    subject: &Subject,
    input: &Interface,
    schedule: &Schedule,
    picture: Option<&Picture>,
    file: &str,
) -> Value {
    let wrong = picture.and_then(|picture| picture.wrong);
    let cycle = picture.and_then(|picture| picture.cycle.clone());
    let focus = wrong.map(|(row, _)| row).or(cycle.as_ref().map(|cycle| cycle.start));
    let first = focus.unwrap_or(0).saturating_sub(ROWS_BEFORE);
    let end = cycle
        .as_ref()
        .map_or(focus.unwrap_or(ROWS_BEFORE) + ROWS_AFTER, |cycle| cycle.end.min(cycle.start + ROWS_BEFORE));
    let runner = subject.runner();
    let mut warp = runner.warp(input);
    (warp.schedule, warp.log.trace) = (schedule.clone(), Some(Vec::new()));
    warp.may_store_undefined |= wrong.is_none();
    let (is_block, mut lanes) = (!runner.can_be_searched(input), input.lanes);
    let mut run_whole = |warp| {
        // Of a block, only the warp that the run ends with is shown.
        let mut warp = runner.run(warp, if is_block { BLOCK_STEPS } else { end as u64 }, &mut []).warp;
        let shown = warp.current as u32;
        warp.log.trace.iter_mut().for_each(|trace| trace.retain(|entered| entered.warp == shown));
        lanes = warp.lanes().count();
        warp
    };
    let mut film = match subject {
        Subject::Kernel(source) => of_kernel(&source.kernel, file, run_whole(warp), first..end),
        Subject::Program(program, origin) => {
            let listing = if *origin == Origin::Compiled {
                Listing::of_file(&**program, file)
            } else {
                Listing::of_program(&**program)
            };
            if is_block {
                rows_only(&**program, run_whole(warp), listing, first..end)
            } else {
                of_program(&**program, warp, listing, first..end, focus.is_some())
            }
        }
    };
    film["lanes"] = json!(lanes);
    film["wrong"] = json!(
        wrong
            .filter(|_| film["marked"] == true)
            .map(|(row, wrong)| json!({ "row": row, "lanes": wrong.digits(lanes) }))
    );
    film["cycle"] = json!(cycle.map(|cycle| [cycle.start, cycle.end]));
    film
}

fn of_kernel(kernel: &Kernel, file: &str, warp: Warp, window: std::ops::Range<usize>) -> Value {
    let lanes = warp.lanes().count();
    let (mut listing, mut spans) = (Vec::new(), Vec::new());
    for (block, code) in kernel.blocks.iter().zip(block_texts(kernel, file)) {
        spans.push([listing.len() + 1, listing.len() + code.len()]);
        listing.push(format!("{}:", block.name));
        listing.extend(code.iter().map(|line| format!("    {line}")));
    }
    let trace = warp.log.trace.unwrap_or_default();
    let shown = || trace.iter().enumerate().take(window.end).skip(window.start);
    let rows: Vec<Value> =
        shown().map(|(_, entered)| json!([kernel.blocks[entered.block].name, entered.lanes.digits(lanes)])).collect();
    let frames = shown().map(|(row, entered)| json!({ "lines": spans[entered.block.index()], "lanes": entered.lanes.digits(lanes), "row": row, "state": [] }));
    json!({ "marked": true, "firstRow": window.start, "more": trace.len() > window.end, "rows": rows, "listing": listing, "frames": frames.collect::<Vec<_>>() })
}

/// A program's text, and each instruction's first and last line in it.
struct Listing {
    lines: Vec<String>,
    spans: Vec<[usize; 2]>,
}

impl Listing {
    fn of_program(program: &dyn Executable) -> Listing {
        let mut listing = Listing { lines: Vec::new(), spans: vec![[usize::MAX, 0]; program.len()] };
        for (number, line) in program.listing().into_iter().enumerate() {
            if let Some(span) = line.pc.map(|pc| &mut listing.spans[pc.index()]) {
                *span = [span[0].min(number), number];
            }
            listing.lines.push(line.text);
        }
        listing
    }

    /// A vendor's own lines say more than what they decode into.
    fn of_file(program: &dyn Executable, file: &str) -> Listing {
        let lines_at = |pc| {
            program.stretch(pc).iter().map(|op| op.line).chain([program.line(pc)]).filter_map(|line| line.number())
        };
        let all = || (0..program.len()).map(Pc::new);
        let first = all().flat_map(lines_at).min().unwrap_or(1);
        let last = all().flat_map(lines_at).max().unwrap_or(first);
        let span = |pc| [lines_at(pc).min(), lines_at(pc).max()].map(|line| line.unwrap_or(first) - first);
        Listing {
            lines: file.lines().take(last).skip(first - 1).map(|line| line.trim_end().into()).collect(),
            spans: all().map(span).collect(),
        }
    }
}

/// The machine's own state, who waits for whom, and the warp registers that matter near `text`.
fn state(program: &dyn Executable, execution: &dyn Execution, warp: &Warp, text: &[String]) -> Vec<(String, String)> {
    let (code, mut rows) = (program.code(), execution.describe());
    let is_named =
        |name: &str| text.iter().any(|line| line.split(|c: char| !c.is_alphanumeric()).any(|word| word == name));
    let is_shown = |reg: WarpReg| {
        code.warp_registers.len() <= 16 || Some(reg) == code.mask_register || is_named(&code.warp_registers[reg])
    };
    for (reg, name) in
        code.warp_registers.iter_enumerated().filter(|&(reg, name)| is_shown(reg) && &**name != "scc").take(24)
    {
        let value = warp.data.registers.get(crate::kernel::Operand::Warp(reg), 0);
        let digit = |lane| {
            if Mask(value.undefined).has(lane) {
                '?'
            } else if Mask(value.bits).has(lane) {
                '1'
            } else {
                '0'
            }
        };
        rows.push((
            if Some(reg) == code.mask_register { name.to_uppercase() } else { name.to_string() },
            (0..warp.lanes().count()).rev().map(digit).collect(),
        ));
    }
    for group in execution.groups() {
        if let Status::WaitingFor(awaited) = group.status {
            rows.push(("waits".into(), format!("{} at {}, for {awaited}", group.lanes, code.place(group.pc))));
        }
    }
    rows
}

/// A warp of a block cannot be stepped by itself, so it has its rows and no frames.
fn rows_only(program: &dyn Executable, warp: Warp, listing: Listing, window: std::ops::Range<usize>) -> Value {
    let (lanes, trace) = (warp.lanes().count(), warp.log.trace.unwrap_or_default());
    let shown = trace.iter().take(window.end).skip(window.start);
    let rows: Vec<Value> =
        shown.map(|entered| json!([program.code().blocks[entered.block], entered.lanes.digits(lanes)])).collect();
    json!({ "marked": !trace.is_empty(), "firstRow": window.start, "more": trace.len() > window.end, "rows": rows, "listing": listing.lines, "frames": [] })
}

/// If there are too many frames, those at the window's end are kept when it has a failure there.
fn of_program(
    program: &dyn Executable,
    mut warp: Warp,
    listing: Listing,
    window: std::ops::Range<usize>,
    ends_in_failure: bool,
) -> Value {
    let (code, lanes) = (program.code(), warp.lanes().count());
    let is_marked = code.ops.iter().any(|op| matches!(op.kind, OpKind::Mark(Mark::Block(_))));
    let mut execution = program.start(&mut warp);
    let (mut frames, mut rows, mut last_pc) = (VecDeque::new(), Vec::new(), None);
    let entered = |warp: &Warp| warp.log.trace.as_ref().map_or(0, Vec::len);
    let mut more = true;
    for _ in 0..if is_marked { STEPS } else { UNMARKED_STEPS } {
        let running = execution.groups().iter().find(|group| group.status == Status::Running).map(|group| group.pc);
        let (pc, active) = match execution.step(&mut warp) {
            Ok(Step::Issued(pc, active)) => (pc, active),
            // The instruction that traps is the one to look at.
            Err(trap) => {
                more = false;
                (running.or(last_pc.map(|pc| pc + 1)).unwrap_or(Pc::new(0)), trap.lanes)
            }
            Ok(_) => {
                more = false;
                break;
            }
        };
        last_pc = Some(pc);
        if entered(&warp) > window.end {
            break;
        }
        if !is_marked {
            rows.push(json!([code.place(pc), active.digits(lanes)]));
        }
        if let Some(&[first, last]) = listing.spans.get(pc.index()).filter(|_| entered(&warp) >= window.start) {
            let state = state(
                program,
                &*execution,
                &warp,
                listing.lines.get(first.saturating_sub(2)..=last).unwrap_or_default(),
            );
            let row = if is_marked { entered(&warp) } else { rows.len() }.saturating_sub(1);
            frames.push_back(
                json!({ "lines": [first, last], "lanes": active.digits(lanes), "row": row, "state": state }),
            );
            frames.drain(..frames.len().saturating_sub(FRAMES));
        }
        if !more || (frames.len() == FRAMES && !ends_in_failure) {
            break;
        }
    }
    let trace = warp.log.trace.iter().flatten().take(window.end).skip(window.start);
    rows.extend(trace.map(|entered| json!([code.blocks[entered.block], entered.lanes.digits(lanes)])));
    json!({ "marked": is_marked, "firstRow": window.start, "more": more, "rows": rows, "listing": listing.lines, "frames": frames })
}
