//! Where a buffer lies, and which parts of it exist, for code that does not declare its memory.
//!
//! A pointer argument may lead to any amount of memory, before it as well as after, and a global may be far larger
//! than a run needs. Such a buffer is *sparse*: only some spans of it are stored, one after the other, and more
//! are added when a run asks for them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Buffer, Name, Size, Space};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    /// The low bits of its address. A buffer that starts at its alignment has no better one by accident.
    pub skew: u32,
    pub sparse: Option<Sparse>,
    pub purpose: Purpose,
    /// Whether the code promises that a guessed buffer can be written. If not, it may be read-only unless the
    /// source writes it.
    pub is_writable: bool,
    /// Whether it is a constant whose values are an input.
    pub is_read_only: bool,
    /// Whether it is a private buffer that outlives the function, as memory from `malloc` does.
    pub is_heap: bool,
    /// Whether its first value has the address of a function or a variable in it.
    pub holds_addresses: bool,
    /// Whether it is a fault under `check` to store a variable that was never set there.
    pub refuses_undefined: bool,
    pub exposure: Exposure,
    /// The most alignment that the code asks of a guessed buffer, or 0 if that is not known. Some inputs give no more.
    pub needed_align: u32,
    /// Whether an input may make all of it poison, and whether this one does.
    pub may_be_poison: bool,
    pub is_poison: bool,
    /// For shared memory whose size the launch gives: the bytes that come before that part.
    pub dynamic_from: Option<u64>,
}

/// What a function that is only declared can do with a buffer without being handed a pointer to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Exposure {
    #[default]
    Hidden,
    /// It can look at it by calling back into the module.
    Readable,
    Open,
}

/// What a buffer stands for, as far as inputs and reports need to know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Purpose {
    #[default]
    Plain,
    /// A global that other modules can name, so that a pointer argument may point into it.
    Exported,
    /// A global that only its own module writes. `initial` is what the first call finds. Later calls find other
    /// values, but perhaps not every one.
    State,
    /// What the pointers in other buffers point to.
    Pointee,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sparse {
    /// The size that the code gives it. `None` if the size is a guess.
    pub bytes: Option<u64>,
    /// The stored bytes, as offsets from the buffer's address: sorted, apart, and in whole words but for the last.
    pub spans: Vec<Range<i64>>,
    /// The words that are not 0 at the start, by their index.
    pub image: Arc<BTreeMap<i64, u32>>,
}

impl Sparse {
    /// The offset of each stored word.
    pub fn word_offsets(&self) -> impl Iterator<Item = i64> {
        self.spans.iter().flat_map(|span| span.clone().step_by(4))
    }

    /// Whether the `size` bytes at `offset` can be a part of the buffer.
    pub fn admits(&self, offset: i64, size: usize) -> bool {
        self.bytes.is_none_or(|bytes| offset >= 0 && offset as u64 + size as u64 <= bytes)
    }
}

impl Buffer {
    /// How much of a sparse buffer is stored at first.
    pub(crate) const FIRST_BYTES: u64 = 4096;

    /// A buffer that is as large as the code needs.
    pub(crate) fn guessed(name: impl Into<Name>, space: Space) -> Buffer {
        Buffer::sparse(name, space, None, BTreeMap::new())
    }

    /// A buffer of `bytes` whose words are 0, but for those of `image`. Only a large one is sparse.
    pub(crate) fn with_image(name: impl Into<Name>, space: Space, bytes: u64, image: BTreeMap<i64, u32>) -> Buffer {
        let mut buffer = Buffer::sparse(name, space, Some(bytes), image);
        if bytes <= Buffer::FIRST_BYTES {
            buffer.placement.sparse = None;
        }
        buffer
    }

    fn sparse(name: impl Into<Name>, space: Space, bytes: Option<u64>, image: BTreeMap<i64, u32>) -> Buffer {
        let mut buffer = Buffer::new(name, space, Size::Bytes(0));
        buffer.placement.sparse = Some(Sparse { bytes, spans: Vec::new(), image: Arc::new(image) });
        buffer.store_also(Some(0..Buffer::FIRST_BYTES as i64), |_| None);
        buffer
    }

    pub(crate) fn is_guessed(&self) -> bool {
        self.placement.sparse.as_ref().is_some_and(|sparse| sparse.bytes.is_none())
    }

    /// Stores more of a sparse buffer. `spans` are in whole words. A new word is what `fresh` gives for its index, or else as in
    /// the image.
    pub(crate) fn store_also(
        &mut self,
        spans: impl IntoIterator<Item = Range<i64>>,
        mut fresh: impl FnMut(i64) -> Option<u32>,
    ) {
        let Some(sparse) = &mut self.placement.sparse else { return };
        let old = sparse.clone();
        let within = old.bytes.map_or(i64::MIN..i64::MAX, |bytes| 0..bytes as i64);
        let mut all: Vec<Range<i64>> = old.spans.iter().cloned().chain(spans).collect();
        all.sort_by_key(|span| span.start);
        sparse.spans.clear();
        for span in all {
            let span = span.start.max(within.start)..span.end.min(within.end);
            match sparse.spans.last_mut() {
                _ if span.is_empty() => {}
                Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
                _ => sparse.spans.push(span),
            }
        }
        let mut new_word =
            |offset: i64| fresh(offset / 4).or_else(|| old.image.get(&(offset / 4)).copied()).unwrap_or(0);
        let (mut initial, mut old_words) = (Vec::new(), &self.initial[..]);
        let mut old_spans = old.spans.iter().peekable();
        for span in &sparse.spans {
            let mut next = span.start;
            while let Some(kept) = old_spans.next_if(|kept| kept.start < span.end) {
                initial.extend((next..kept.start).step_by(4).map(&mut new_word));
                // Zeros at the end are not listed.
                let (words, end) = (((kept.end - kept.start) as usize).div_ceil(4), initial.len());
                let listed;
                (listed, old_words) = old_words.split_at(words.min(old_words.len()));
                initial.extend_from_slice(listed);
                initial.resize(end + words, 0);
                next = kept.start + 4 * words as i64;
            }
            initial.extend((next..span.end).step_by(4).map(&mut new_word));
        }
        initial.truncate(initial.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1));
        self.initial = initial;
        self.size = Size::Bytes(sparse.spans.iter().map(|span| (span.end - span.start) as u64).sum());
    }

    /// Stores all of a buffer whose size is known, and lets a guessed one keep the size that it has.
    pub(crate) fn make_dense(&mut self) {
        if let Some(Sparse { bytes: Some(bytes), .. }) = self.placement.sparse {
            self.store_also(Some(0..bytes as i64), |_| None);
        }
        self.placement.sparse = None;
    }
}
