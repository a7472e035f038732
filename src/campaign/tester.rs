//! What a campaign does with its kernels.

use super::{Sample, Tally};
use crate::error::Error;
use crate::kernel::Verdict;
use crate::outside::Tool;

/// A kernel that failed. Hits with the same verdict, machine and signature are taken for duplicates.
#[derive(Clone)]
pub struct Hit {
    pub sample: Sample,
    pub verdict: Verdict,
    pub machine: String,
    /// Tells groups apart, in a few words. It must not depend on the batch.
    pub signature: String,
    /// A known kind of failure that was shown to account for it.
    pub cause: Option<String>,
    pub message: String,
}

/// A hit as files.
pub struct Writeup {
    /// Each file's ending, such as `.simt`, and its contents. The first is the one to open.
    pub files: Vec<(String, Vec<u8>)>,
    /// The words of the command that replays it, with `{0}` for the first file, and so on.
    pub replay: Vec<String>,
}

impl Writeup {
    /// Where `tool` gave no code, so that running it on the first of `files` is the replay.
    pub fn of_breakdown(files: Vec<(String, Vec<u8>)>, tool: &Tool) -> Writeup {
        let words = tool.command().words.into_iter();
        Writeup { files, replay: words.map(|word| word.replace("{in}", "{0}").replace("{out}", "/dev/null")).collect() }
    }
}

pub trait Tester: Sync {
    /// How many kernels it likes at once.
    fn batch_size(&self) -> usize;

    /// Whether every kernel is known to fail, so that the campaign may as well end.
    fn is_hopeless(&self) -> bool {
        false
    }

    /// Tests a batch. It counts what was `unknown` and what was exercised, but not the kernels themselves.
    fn test(&self, samples: &[Sample], tally: &mut Tally) -> Result<Vec<Hit>, Error>;

    /// The same failure on a smaller kernel. `stop` says when the campaign has to end.
    fn shrink(&self, hit: &Hit, stop: &dyn Fn() -> bool) -> Result<Hit, Error>;

    fn write_up(&self, hit: &Hit) -> Result<Writeup, Error>;
}
