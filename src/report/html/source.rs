//! Each block's code in the user's own words, where the file has them.

use crate::format::Format;
use crate::kernel::text::Spelling;
use crate::kernel::{Block, Kernel};

pub type BlockTexts = Vec<Vec<String>>;

/// A longer block is shown by its end.
const LINES: usize = 200;

/// The lines from the block's label, or from the start of its function, to its terminator.
fn written(block: &Block, lines: &[&str]) -> Option<Vec<String>> {
    let upwards = lines.get(..block.line.number()?)?.iter().rev().take(LINES).map(|line| line.trim());
    let is_start = |line: &str| {
        line.starts_with("define ") || line.split_whitespace().next().is_some_and(|word| word.ends_with(':'))
    };
    let mut code: Vec<String> =
        upwards.take_while(|line| !is_start(line)).filter(|line| !line.is_empty()).map(String::from).collect();
    code.reverse();
    (!code.is_empty()).then_some(code)
}

pub fn block_texts(kernel: &Kernel, file: &str) -> BlockTexts {
    let (spelling, lines): (_, Vec<&str>) = (Spelling::of_kernel(kernel), file.lines().collect());
    let spelt = |block: &Block| {
        let ops = block.ops[block.ops.len().saturating_sub(LINES)..].iter().map(|op| spelling.op(op));
        ops.chain([spelling.terminator(&block.terminator)]).collect()
    };
    // A `.simt` block can share its label's line, so it is spelt afresh.
    let is_ours = Format::of(file).is_none_or(|format| matches!(format, Format::Simt | Format::Program));
    kernel
        .blocks
        .iter()
        .map(|block| written(block, &lines).filter(|_| !is_ours).unwrap_or_else(|| spelt(block)))
        .collect()
}
