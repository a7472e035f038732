//! Makes LLVM IR or PTX smaller as text, so that what is left keeps its names and its spelling.
//!
//! A step goes over the places where it could cut, and asks at each whether to. The search tries all places at once,
//! then halves, and so on down to single ones. Steps know little of the language: the test turns down what they break.

mod llvm;
mod ptx;

use rayon::prelude::*;

pub use ptx::unset_registers;

use crate::format::Format;
use crate::format::llvm::outline;

/// Says, for each place in turn, whether to cut there.
type Choose<'a> = &'a mut dyn FnMut() -> bool;

/// A file as a step sees it.
trait Document: Clone + Send + Sync + ToString + 'static {
    const STEPS: &'static [fn(&mut Self, Choose)];

    /// Takes out what a step has left without a use.
    fn tidy(&mut self);
}

/// Smaller is better: first lines, then bytes.
pub fn size(text: &str) -> (usize, usize) {
    (text.lines().count(), text.len())
}

/// A small text that still has a `failure`, and that failure. The function `kept` stays. `None` if `text` has none once
/// its comments are gone.
pub fn reduce<F: Send>(
    text: &str,
    kept: Option<&str>,
    failure: &(dyn Fn(&str) -> Option<F> + Sync),
    is_late: &dyn Fn() -> bool,
) -> Option<(String, F)> {
    match Format::of(text) {
        Some(Format::Llvm) => search(outline::Module::new(text, kept), failure, is_late),
        _ => search(ptx::Module::new(text), failure, is_late),
    }
}

fn search<D: Document, F: Send>(
    mut best: D,
    failure: &(dyn Fn(&str) -> Option<F> + Sync),
    is_late: &dyn Fn() -> bool,
) -> Option<(String, F)> {
    let mut text = best.to_string();
    let mut last_failure = failure(&text)?;
    loop {
        let size_before = size(&text);
        for step in D::STEPS {
            let (mut places, mut from) = (count_places(&best, step), 0);
            let mut chunk = places;
            while chunk > 0 && !is_late() {
                let starts: Vec<usize> = (from..places).step_by(chunk).take(rayon::current_num_threads()).collect();
                let Some(&last) = starts.last() else {
                    (chunk, from) = (if chunk == 1 { 0 } else { chunk.div_ceil(2).min(places) }, 0);
                    continue;
                };
                let smaller = starts.into_par_iter().find_map_first(|start| {
                    let candidate = cut(&best, step, start..start + chunk);
                    let smaller = candidate.to_string();
                    let failure = if size(&smaller) < size(&text) { failure(&smaller)? } else { return None };
                    Some((start, candidate, smaller, failure))
                });
                match smaller {
                    Some(found) => {
                        (from, best, text, last_failure) = found;
                        places = count_places(&best, step);
                    }
                    None => from = last + chunk,
                }
            }
        }
        if size(&text) == size_before {
            return Some((text, last_failure));
        }
    }
}

fn count_places<D: Document>(document: &D, step: &fn(&mut D, Choose)) -> usize {
    let mut count = 0;
    step(&mut document.clone(), &mut || {
        count += 1;
        false
    });
    count
}

fn cut<D: Document>(document: &D, step: &fn(&mut D, Choose), places: std::ops::Range<usize>) -> D {
    let (mut smaller, mut numbers) = (document.clone(), 0..);
    step(&mut smaller, &mut || numbers.next().is_some_and(|place| places.contains(&place)));
    smaller.tidy();
    smaller
}
