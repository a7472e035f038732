//! Lanes by time, in text: a row for each block entered, with lane 0 on the right as in a mask.

use std::fmt::Write;
use std::ops::Range;

use super::text::{DIM, counted, paint, plain};
use crate::check::Picture;
use crate::kernel::Verdict;
use crate::warp::Mask;

/// The steps that show what went wrong.
pub fn focus(picture: &Picture) -> Range<usize> {
    let end = picture.steps.len();
    match (picture.wrong, &picture.cycle) {
        (Some((wrong, _)), _) => wrong.saturating_sub(6)..end.min(wrong + 3),
        (None, Some(cycle)) => cycle.start.saturating_sub(4)..cycle.end.min(cycle.start + 10),
        (None, None) => end.saturating_sub(8)..end,
    }
}

pub fn draw(picture: &Picture, shown: Range<usize>) -> String {
    let names: Vec<String> = picture.steps[shown.clone()].iter().map(|(name, _)| plain(name)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0).clamp(5, 40);
    let cells = |lanes: Mask, wrong: Mask| -> String {
        let cell = |lane| match (lanes.has(lane), wrong.has(lane)) {
            (true, true) => paint(Verdict::Mismatch, "X"),
            (false, true) => paint(Verdict::Mismatch, "!"),
            (true, false) => "#".into(),
            (false, false) => ".".into(),
        };
        (0..picture.lanes).rev().map(|lane| cell(lane) + if lane % 8 == 0 && lane > 0 { " " } else { "" }).collect()
    };
    let mut text = format!("  {DIM} step  {:width$}  lanes {}..0{DIM:#}\n", "block", picture.lanes - 1);
    let gap = |text: &mut String, steps: usize| {
        if steps > 0 {
            _ = writeln!(text, "  {DIM}    …  {}{DIM:#}", counted(steps as u64, "step"));
        }
    };
    gap(&mut text, shown.start);
    for (step, name) in shown.clone().zip(&names) {
        let wrong = picture.wrong.filter(|&(at, _)| at == step).map(|(_, lanes)| lanes);
        let remark = match &picture.cycle {
            _ if wrong.is_some() => "  <- first wrong step",
            Some(cycle) if cycle.start == step => "  | repeats for ever",
            Some(cycle) if cycle.contains(&step) => "  |",
            _ => "",
        };
        _ = writeln!(
            text,
            "  {:5}  {name:width$}  {}{remark}",
            step + 1,
            cells(picture.steps[step].1, wrong.unwrap_or_default())
        );
    }
    gap(&mut text, picture.steps.len() - shown.end);
    if let Some((_, lanes)) = picture.wrong.filter(|&(at, _)| at == picture.steps.len()) {
        _ = writeln!(text, "  {:5}  {:width$}  {}  <- these lanes get no further", "", "", cells(Mask::NONE, lanes));
    }
    text
}
