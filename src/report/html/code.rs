//! The code that the page shows for one kernel: the lines of its files and of their source, and its graphs.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;
use serde_json::{Map, Value, json};

use crate::check::Side;
use crate::kernel::{Block, BlockId, Kernel, Name, Terminator};
use crate::machine::Pc;
use crate::report::text::{is_unsafe, shortened};
use crate::report::wording::{Wording, split_place};
use crate::report::{Case, File};
use crate::run::Runner;

/// A larger graph is no picture any more.
const DRAWN_BLOCKS: usize = 300;
/// A file of up to this many lines is shown whole. Of a longer one, a gap of this many is left out.
const SHORT_FILE: usize = 60;
const LONGEST_GAP: usize = 12;
/// Of a kernel with more lines than this, only those of the steps that are kept are shown.
pub const MOST_LINES: usize = 1500;
const LONGEST_LINE: usize = 240;
/// A node of a graph shows this many lines, from the end of its block.
const LINES_OF_A_NODE: usize = 12;

fn shown(line: &str) -> String {
    shortened(line.trim_end(), LONGEST_LINE).replace('\t', "  ").replace(is_unsafe, " ")
}

/// The lines that some code was read from.
pub fn lines_of(runner: &Runner) -> BTreeSet<usize> {
    let mut lines: Vec<_> = runner.ops().map(|op| op.line).collect();
    if let Some(kernel) = runner.kernel() {
        lines.extend(kernel.blocks.iter().map(|block| block.line));
    }
    if let Some(program) = runner.program() {
        lines.extend((0..program.len()).map(|pc| program.line(Pc::new(pc))));
    }
    lines.iter().filter_map(|line| line.number()).collect()
}

/// The `used` lines of `file` and those around them, each as its number and its text.
fn pane(file: &File, used: &BTreeSet<usize>) -> Value {
    let is_short = file.text.lines().nth(SHORT_FILE).is_none();
    let is_shown = |number: usize| {
        let (above, below) = (used.range(..=number).next_back(), used.range(number..).next());
        let is_near = above.into_iter().chain(below).any(|line| line.abs_diff(number) <= 3);
        is_short || is_near || above.zip(below).is_some_and(|(above, below)| below - above <= LONGEST_GAP)
    };
    let lines = (1..).zip(file.text.lines()).filter(|&(number, _)| is_shown(number));
    json!({ "title": file.path, "lines": lines.map(|(number, line)| json!([number, shown(line)])).collect::<Vec<_>>() })
}

/// The panes by their keys: `before`, `after`, and `source:FILE`. Also the source's place for each line of `before`.
pub fn panes(case: &Case, wording: &Wording, [before, after]: &[BTreeSet<usize>; 2]) -> (Value, Value) {
    let (mut panes, mut origins) = (Map::new(), Map::new());
    let mut sources: BTreeMap<String, BTreeSet<usize>> = BTreeMap::new();
    for &line in before {
        if let Some((file, number)) = wording.place(line).as_deref().and_then(split_place) {
            sources.entry(file.into()).or_default().insert(number);
            origins.insert(line.to_string(), json!([format!("source:{file}"), number]));
        }
    }
    for (name, used) in &sources {
        if let Some(file) = wording.source(name) {
            panes.insert(format!("source:{name}"), pane(&file, used));
        }
    }
    if !before.is_empty() {
        panes.insert("before".into(), pane(&case.before, before));
    }
    if let Some(file) = &case.after
        && !after.is_empty()
    {
        panes.insert("after".into(), pane(file, after));
    }
    (panes.into(), origins.into())
}

pub struct Graph<'a> {
    pub kernel: &'a Kernel,
    pub side: Side,
    /// For each block, its place in the source, or else its name.
    pub titles: Vec<String>,
}

fn lines_in(block: &Block) -> impl Iterator<Item = usize> {
    block.ops.iter().map(|op| op.line).chain([block.line]).filter_map(|line| line.number())
}

impl<'a> Graph<'a> {
    pub fn new(kernel: &'a Kernel, side: Side, wording: &Wording) -> Graph<'a> {
        let title = |block: &Block| {
            let place = lines_in(block).find_map(|line| wording.place(line));
            place.map_or(block.name.to_string(), |place| place.rsplit('/').next().unwrap_or_default().into())
        };
        Graph { kernel, side, titles: kernel.blocks.iter().map(title).collect() }
    }

    /// The node for each block that a run's marks name. Our lowerings keep the ids, and other programs only the names.
    pub fn nodes_of(&self, names: &IndexVec<BlockId, Name>) -> Vec<Option<BlockId>> {
        let own = self.kernel.block_names();
        let node = |(id, name): (BlockId, &Name)| {
            if own.get(id) == Some(name) { Some(id) } else { own.position(|it| it == name) }
        };
        names.iter_enumerated().map(node).collect()
    }

    pub fn drawn(&self, file: &File, wording: &Wording) -> Value {
        if self.kernel.blocks.len() > DRAWN_BLOCKS {
            return Value::Null;
        }
        let lines: Vec<&str> = file.text.lines().collect();
        let in_source = |line: usize| {
            let place = wording.place(line)?;
            let (file, number) = split_place(&place)?;
            Some(shown(wording.source(file)?.text.lines().nth(number.checked_sub(1)?)?.trim()))
        };
        let node = |(block, title): (&Block, &String)| {
            let mut numbers: Vec<usize> = lines_in(block).collect();
            numbers.dedup();
            let numbers = &numbers[numbers.len().saturating_sub(LINES_OF_A_NODE)..];
            let mut code: Vec<String> = numbers.iter().filter_map(|&line| in_source(line)).collect();
            if code.is_empty() {
                code.extend(numbers.iter().filter_map(|line| lines.get(line - 1)).map(|line| shown(line.trim())));
            }
            code.dedup();
            let label = |side: usize| match &block.terminator {
                Terminator::Branch { .. } => ["T", "F"][side].into(),
                Terminator::Switch { cases, .. } => cases.get(side).map_or("else".into(), |(case, _)| case.to_string()),
                _ => String::new(),
            };
            let edges =
                block.terminator.successors().enumerate().map(|(side, next)| json!([next.index(), label(side)]));
            let call = block.terminator.callee().map(|callee| json!([callee.index(), "call"]));
            json!({ "name": title, "code": code, "edges": edges.chain(call).collect::<Vec<_>>() })
        };
        self.kernel.blocks.iter().zip(&self.titles).map(node).collect()
    }
}
