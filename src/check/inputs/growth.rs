//! Lets sparse buffers grow to what a run asks of them.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::check::pins::Pin;
use crate::generate::{pick, rng};
use crate::kernel::{Buffer, BufferId, Interface, Purpose, Space};

/// A buffer grows by whole pages.
const PAGE: i64 = 256;
/// Bounds on one buffer. Each access looks through its spans.
const MOST_SPANS: usize = 512;
const MOST_BYTES: u64 = 2 << 20;

/// Stores the parts of `input` that a run missed. Says whether all are stored now.
pub fn grow(input: &mut Interface, misses: &[(BufferId, i64)], pins: &[Pin]) -> bool {
    let mut wanted = BTreeMap::<BufferId, Vec<Range<i64>>>::new();
    // Many misses are in one page. An access may reach into the next.
    let pages_of = |offset: i64| (offset.div_euclid(PAGE) * PAGE, (offset + 8 + PAGE - 1).div_euclid(PAGE) * PAGE);
    let mut missed: Vec<_> = misses.iter().map(|&(id, offset)| (id, pages_of(offset))).collect();
    missed.dedup();
    for (id, (page, end)) in missed {
        let Some(sparse) = input.buffers.get(id).and_then(|buffer| buffer.placement.sparse.as_ref()) else {
            return false;
        };
        let spans = wanted.entry(id).or_default();
        spans.push(page..end);
        // A loop that walks off one end of a span will go on, so that span doubles.
        for span in &sparse.spans {
            let length = span.end - span.start;
            if page == span.end {
                spans.push(span.end..span.end + length);
            } else if page + PAGE == span.start {
                spans.push(span.start - length..span.start);
            }
        }
    }
    for (id, spans) in wanted {
        let is_pinned = pins.iter().any(|pin| pin.buffer(input) == Some(id) && pin.has_values());
        let buffer = &mut input.buffers[id];
        // New words are like the old ones, so that far data is as varied as near data.
        let is_drawn = buffer.is_guessed() && buffer.space == Space::Input && !is_pinned;
        let like: Vec<u32> = if is_drawn { buffer.initial.iter().copied().take(1024).collect() } else { Vec::new() };
        let rng = &mut rng(2, misses.len() as u64);
        let counts_up = like.len() > 1 && (0..).zip(&like).all(|(index, &word)| word == index);
        buffer.store_also(spans, |index| match &like[..] {
            [] => None,
            _ if counts_up => Some(index as u32),
            _ => Some(pick(rng, &like)),
        });
        let spans = buffer.placement.sparse.as_ref().map_or(0, |sparse| sparse.spans.len());
        if spans > MOST_SPANS || buffer.bytes(1) > MOST_BYTES {
            return false;
        }
    }
    input.verify().is_ok()
}

/// Whether `buffer` holds what `first` starts with, however far it has grown.
pub fn has_first_values(buffer: &Buffer, first: &Buffer) -> bool {
    debug_assert_eq!(buffer.placement.purpose, Purpose::State);
    let mut first = first.clone();
    if let Some(sparse) = &buffer.placement.sparse {
        first.store_also(sparse.spans.iter().cloned(), |_| None);
    }
    let word = |of: &Buffer, index: usize| of.initial.get(index).copied().unwrap_or(0);
    (0..buffer.initial.len().max(first.initial.len())).all(|index| word(buffer, index) == word(&first, index))
}
