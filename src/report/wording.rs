//! The checker's sentences in the user's own terms: names demangled, places as lines of their source, lanes in short.
//!
//! This changes only how a sentence is shown. JSON keeps the checker's spelling, which scripts match.

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::names::{demangled, lanes_in_words};
use super::{Case, File};
use crate::check::{Outcome, Side};
use crate::format::SourceLines;
use crate::kernel::limits::FILE_BYTES;
use crate::warp::Mask;

/// Line information can name any file, and a report is passed on. So only source code is ever read.
const SOURCE_EXTENSIONS: &str = "cu cuh hip cl c cc cpp cxx h hh hpp inl inc py comp glsl hlsl slang wgsl";

pub struct Wording<'a> {
    case: &'a Case,
    lines: OnceCell<SourceLines<'a>>,
    sources: RefCell<FxHashMap<String, Option<Rc<File>>>>,
}

/// The file and the line of `file:line`.
pub fn split_place(place: &str) -> Option<(&str, usize)> {
    let (file, line) = place.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

fn leading_number(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// The lanes that `text` opens with, as in `0-2, 5`, and what follows them.
fn leading_lanes(mut text: &str) -> Option<(Mask, &str)> {
    let mut lanes = Mask::NONE;
    loop {
        let (first, rest) = leading_number(text)?;
        let (last, rest) = rest.strip_prefix('-').and_then(leading_number).unwrap_or((first, rest));
        if first > last || last >= 64 {
            return None;
        }
        lanes |= (first as u32..=last as u32).collect();
        match rest.strip_prefix(", ") {
            Some(more) if more.starts_with(|c: char| c.is_ascii_digit()) => text = more,
            _ => return Some((lanes, rest)),
        }
    }
}

/// Offers `rewrite` what follows each `start` that opens a word. It gives new words for both, and the text that is left.
fn rewritten(mut text: &str, start: &str, rewrite: impl Fn(&str) -> Option<(String, &str)>) -> String {
    let mut done = String::new();
    while let Some((before, after)) = text.split_once(start) {
        done += before;
        let is_in_word = done.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let (words, rest) = if is_in_word { None } else { rewrite(after) }.unwrap_or((start.into(), after));
        done += &words;
        text = rest;
    }
    done + text
}

/// `text` with each mangled name in it demangled.
pub fn with_names_demangled(text: &str) -> String {
    rewritten(&text.replace("@_ZZ", "_ZZ"), "_Z", |after| {
        let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        Some((demangled(&format!("_Z{}", &after[..after.len() - rest.len()])), rest))
    })
}

impl<'a> Wording<'a> {
    pub fn of(case: &'a Case) -> Wording<'a> {
        Wording { case, lines: OnceCell::new(), sources: RefCell::default() }
    }

    /// Under `validate` the compiler's own text is the subject, and its lines are the places.
    fn lines(&self) -> Option<&SourceLines<'a>> {
        self.case.after.is_none().then(|| self.lines.get_or_init(|| SourceLines::new(&self.case.before.text)))
    }

    /// `file:line` of the source that a line of the checked file was compiled from.
    pub fn place(&self, line: usize) -> Option<String> {
        self.lines()?.of(line)
    }

    /// `file:line` of the source at which a basic block of `kernel` starts.
    pub fn place_of_block(&self, kernel: &str, block: &str) -> Option<String> {
        self.lines()?.of_label(kernel, block)
    }

    /// The source file that line information calls `name`, if it is there and can still be the one that was compiled.
    pub fn source(&self, name: &str) -> Option<Rc<File>> {
        let read = || {
            let directory = self.lines()?.directory_of(name).unwrap_or_default();
            let path = Path::new(directory).join(name);
            let found = path.metadata().ok()?;
            let path = path.canonicalize().ok()?;
            let is_source = SOURCE_EXTENSIONS.split(' ').any(|known| path.extension().is_some_and(|it| it == known));
            let compiled_at = Path::new(&self.case.before.path).metadata().and_then(|it| it.modified());
            let is_stale = compiled_at.is_ok_and(|then| found.modified().is_ok_and(|edited| edited > then));
            if !is_source || is_stale || !found.is_file() || found.len() > FILE_BYTES {
                return None;
            }
            let text = String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned();
            Some(Rc::new(File { path: name.into(), text }))
        };
        self.sources.borrow_mut().entry(name.into()).or_insert_with(read).clone()
    }

    /// A sentence, note or label of `outcome`.
    pub fn say(&self, outcome: &Outcome, text: &str) -> String {
        let width = outcome.picture.as_ref().map_or(outcome.evidence.launch.lanes, |picture| picture.lanes);
        let text = rewritten(text, "lanes ", |after| {
            let (lanes, rest) = leading_lanes(after)?;
            Some((lanes_in_words(lanes, width), rest))
        });
        let text = rewritten(&text, "line ", |after| {
            let (line, rest) = leading_number(after)?;
            Some((self.place(line)?, rest))
        });
        let text = rewritten(&text, "`", |after| {
            let (name, rest) = after.split_once('`')?;
            // The author of source code has never seen its registers.
            if self.case.is_from_source()
                && let Some(rest) = rest.strip_prefix(" is undefined, and")
            {
                return Some(("an undefined value".into(), rest));
            }
            Some((self.place_of_block(&outcome.kernel, name).unwrap_or_else(|| format!("`{name}`")), rest))
        });
        with_names_demangled(&text)
    }

    /// The file and the line to send a reader to, for a line at fault.
    pub fn location(&self, side: Side, line: usize) -> (String, Option<usize>) {
        if let Some((file, line)) = self.place(line).as_deref().and_then(split_place) {
            return (file.into(), Some(line));
        }
        // What we had a compiler make is in no file.
        if self.case.compilation.is_some() && (side == Side::After || self.case.before.path != self.case.path()) {
            return (self.case.path().into(), None);
        }
        (self.case.file(side).path.clone(), Some(line))
    }
}
