//! One run as the page's script reads it. Of a long run, only the steps around its failure are kept.
//!
//! A mask is a string of digits with lane 0 last, since a script's numbers hold only 53 bits.

use std::collections::BTreeSet;
use std::ops::Range;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::camera::record;
use super::code::Graph;
use super::focus::{self, Clue, Focus, Take};
use super::reel::{Detail, Reel};
use super::scene::{MAX_STEPS, Scene};
use super::values::{self, Names};
use crate::check::Picture;
use crate::kernel::BlockId;
use crate::machine::Executable;
use crate::run::Run;
use crate::warp::{Budget, Ending, Mask, Warp};

/// A timeline reaches this far past the steps that are kept, and has at most this many turns.
const TIMELINE_MARGIN: usize = 500;
const MOST_TURNS: usize = 1500;
/// A longer program is shown only near the steps that are kept.
const LISTED_LINES: usize = 1500;

/// What is to be filmed, and how.
pub struct Shot<'s, 'a> {
    pub scene: &'s Scene<'a>,
    pub run: &'s Run,
    pub clue: Clue,
    /// Whether the run is of a result that fails.
    pub is_failing: bool,
    /// In place of a run, for a failure that a search found.
    pub picture: Option<&'s Picture>,
    pub file: &'a str,
    pub graph: Option<&'s Graph<'a>>,
    pub most_steps: usize,
    /// Puts a sentence about the machine's state in the user's terms.
    pub say: &'s dyn Fn(&str) -> String,
}

/// The steps to keep: mostly those that lead up to each of `keys`.
fn windows(keys: &[usize], total: usize, most: usize) -> Vec<Range<usize>> {
    let share = (most / keys.len().max(1)).max(1);
    let around = |&key: &usize| {
        let end = (key + 1 + share / 4).max(share).min(total);
        end.saturating_sub(share)..end
    };
    if total <= most || keys.is_empty() {
        std::iter::once(0..total.min(most)).collect()
    } else {
        keys.iter().map(around).collect()
    }
}

/// Rows of values, each once. Most come back in many steps, and many are the same in all lanes.
#[derive(Default)]
struct Pool(IndexSet<Vec<String>>);

impl Pool {
    fn add(&mut self, values: &[String]) -> usize {
        let is_uniform = values.iter().all(|value| *value == values[0]);
        self.0.insert_full(values[..if is_uniform { values.len().min(1) } else { values.len() }].to_vec()).0
    }
}

/// The text of a lowered program with its lines numbered, and where each instruction is in it.
struct Listing {
    lines: Vec<String>,
    spans: Vec<Option<Range<usize>>>,
}

impl Listing {
    fn of(program: &dyn Executable) -> Listing {
        let mut listing = Listing { lines: Vec::new(), spans: vec![None; program.len()] };
        for (line, number) in program.listing().into_iter().zip(1..) {
            if let Some(pc) = line.pc {
                listing.spans[pc.index()].get_or_insert(number..number).end = number + 1;
            }
            listing.lines.push(line.text);
        }
        listing
    }

    fn lines_of(&self, step: &super::reel::Step) -> Option<Range<usize>> {
        let span = self.spans.get(step.pc?.index())?.clone()?;
        Some(if step.ops.is_empty() { span } else { span.start + step.ops.start..span.start + step.ops.end })
    }

    fn numbered(&self, used: impl Iterator<Item = Range<usize>>) -> Value {
        let near: BTreeSet<usize> = used.flat_map(|span| span.start.saturating_sub(4)..span.end + 4).collect();
        let is_shown = |(number, _): &(usize, &String)| self.lines.len() <= LISTED_LINES || near.contains(number);
        json!((1..).zip(&self.lines).filter(is_shown).collect::<Vec<_>>())
    }
}

/// When each warp ran, as `[warp, first step, steps, whether it came to a barrier]`.
fn timeline(reel: &Reel, kept: &[Range<usize>], total: usize) -> Value {
    let start = kept.first().map_or(0, |range| range.start.saturating_sub(TIMELINE_MARGIN));
    let end = kept.last().map_or(0, |range| total.min(range.end + TIMELINE_MARGIN));
    let (mut turns, mut first) = (Vec::new(), start);
    for turn in reel.steps[start..end].chunk_by(|one, next| one.warp == next.warp && !one.is_barrier).take(MOST_TURNS) {
        turns.push(json!([turn[0].warp, first, turn.len(), turn[turn.len() - 1].is_barrier]));
        first += turn.len();
    }
    json!({ "start": start, "end": end, "turns": turns })
}

impl<'a> Shot<'_, 'a> {
    fn record<'r>(&self, names: &'r Names<'r>, wanted: &'r [Range<usize>]) -> (Reel<'r>, Warp)
    where
        'a: 'r,
    {
        let (runner, mut warp) = (&self.scene.runner, self.scene.warp());
        let mut reel = Reel::new(runner, &warp, names, wanted);
        if let Some(picture) = self.picture {
            reel.play(picture, self.graph.map(|graph| graph.kernel));
            return (reel, warp);
        }
        // Nothing notices an endless loop here, so it gets the work that it took to prove it one.
        if matches!(self.run.ending, Ending::Repeats { .. }) {
            warp.budget = Budget::new(self.run.warp.budget.spent, None);
        }
        record(runner, warp, MAX_STEPS, reel)
    }

    /// Where the page opens, and the number of steps that are worth showing.
    fn focus(&self, names: &Names) -> (Option<Focus>, usize) {
        let (reel, warp) = self.record(names, &[]);
        let take = Take { reel: &reel, warp: &warp, run: self.run, lines: &self.scene.lines_at_fault() };
        let focus = match self.picture {
            Some(picture) => focus::of_picture(picture),
            None if self.is_failing => take.focus(self.clue).or_else(|| take.end()),
            None if self.scene.failure.is_some() => take.focus(self.clue),
            None => None,
        };
        // One lap of an endless loop is enough.
        let last_row = focus.as_ref().and_then(|focus| focus.cycle.last().copied());
        let end_of_lap = last_row.and_then(|row| reel.steps.iter().rposition(|step| step.row == Some(row)));
        (focus, end_of_lap.map_or(reel.steps.len(), |step| step + 1))
    }

    pub fn film(&self) -> Value {
        let (runner, names) = (&self.scene.runner, Names::new(&self.scene.runner, self.file));
        let (focus, total) = self.focus(&names);
        let mut keys: Vec<usize> =
            focus.iter().flat_map(|it| it.race.iter().map(|&(step, _)| step).chain([it.step])).collect();
        keys.dedup();
        let kept = windows(&keys, total, self.most_steps);
        let (reel, warp) = self.record(&names, &kept);

        let seating = warp.seating;
        let lanes = self.picture.map_or(seating.lanes.min(seating.threads), |picture| picture.lanes);
        let digits = |mask: Mask| (mask & Mask::first(lanes)).digits(lanes);
        let blocks = runner.block_names();
        let nodes: Vec<Option<BlockId>> = self.graph.map(|graph| graph.nodes_of(&blocks)).unwrap_or_default();
        let node = |block: BlockId| nodes.get(block.index()).copied().flatten();
        let listing = if names.is_of_program() { None } else { runner.program().map(Listing::of) };
        let mut pool = Pool::default();
        let frame = |(&number, detail): (&usize, &Detail)| {
            let step = &reel.steps[number];
            let columns: Vec<Value> =
                detail.columns.iter().map(|it| json!([it.name, it.is_result, pool.add(&it.values)])).collect();
            let accesses =
                warp.log.accesses.as_ref().and_then(|all| all.get(step.accesses.clone())).unwrap_or_default();
            let places = detail.places.iter().filter(|(_, lanes)| lanes.any());
            json!({
                "step": number, "warp": step.warp, "line": step.line, "row": step.row,
                "lanes": digits(step.lanes), "waiting": digits(step.waiting),
                "code": listing.as_ref().and_then(|listing| listing.lines_of(step)).map(|span| [span.start, span.end - 1]),
                "columns": columns,
                "memory": (!accesses.is_empty()).then(|| pool.add(&values::accesses(accesses, &warp, lanes))),
                "state": detail.state.iter().map(|(title, words)| [title.clone(), (self.say)(words)]).collect::<Vec<_>>(),
                "places": places.filter_map(|(&block, &lanes)| Some(json!([node(block)?.index(), digits(lanes)]))).collect::<Vec<_>>(),
            })
        };
        let frames: Vec<Value> = reel.details.iter().map(frame).collect();
        let steps = || reel.details.keys().map(|&number| &reel.steps[number]);
        let row = |number: usize| {
            let row = &reel.rows[number];
            let node = row.block.and_then(node);
            let title =
                self.graph.zip(node).map_or(row.name.to_string(), |(graph, node)| graph.titles[node.index()].clone());
            json!({
                "row": number, "warp": row.warp, "name": title, "node": node.map(BlockId::index),
                "lanes": digits(row.lanes), "waiting": digits(row.waiting),
            })
        };
        let failure = focus.as_ref().map(|Focus { step, lanes, cycle, race }| {
            let access = |(step, touch): &(usize, crate::warp::Touch)| {
                let (thread, lane) = (seating.name_thread(touch.thread), touch.thread % seating.stride);
                json!({ "step": step, "thread": thread, "lane": lane })
            };
            json!({ "step": step, "lanes": digits(*lanes), "cycle": cycle, "race": race.iter().map(access).collect::<Vec<_>>() })
        });
        let has_timeline = seating.warps() > 1 || focus.as_ref().is_some_and(|focus| !focus.race.is_empty());
        let of_warp = |number| json!({ "name": seating.name_warps(&[number]), "first": seating.seat(number).warp * seating.lanes });
        let has_blocks = reel.rows.iter().any(|row| row.block.is_some());
        let graph = if has_blocks { self.graph.map(|graph| graph.side) } else { None };
        json!({
            "side": self.scene.side,
            "graph": graph,
            "warps": (0..seating.warps()).map(of_warp).collect::<Vec<_>>(),
            "total": total,
            "isCut": self.picture.is_none() && (self.run.ending == Ending::OutOfSteps || self.run.warp.budget.is_spent()),
            "failure": failure,
            "frames": frames,
            "rows": steps().filter_map(|step| step.row).collect::<BTreeSet<_>>().into_iter().map(row).collect::<Vec<_>>(),
            "values": pool.0,
            "listing": listing.as_ref().map(|it| it.numbered(steps().filter_map(|step| it.lines_of(step)))),
            "timeline": has_timeline.then(|| timeline(&reel, &kept, total)),
        })
    }
}
