//! What a campaign has done so far. This is the saved form: see docs/campaigns.md before changing it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Plan, Sample};
use crate::analysis::{Cfg, Cycles};
use crate::kernel::{Kernel, Terminator, Verdict};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub plan: Plan,
    /// How many kernels all shards together are to test.
    pub count: Option<u64>,
    /// Whether it reached its count or its time, or the source ran out.
    pub finished: bool,
    pub seconds: f64,
    /// Its kernels are the first ones of the shard, with no gap.
    pub tally: Tally,
    pub groups: Vec<Group>,
}

impl Record {
    pub const FORMAT: u32 = 1;

    pub fn new(plan: Plan) -> Record {
        Record {
            format: Record::FORMAT,
            plan,
            count: None,
            finished: false,
            seconds: 0.0,
            tally: Tally::default(),
            groups: Vec::new(),
        }
    }

    /// The exit status of `fuzz` and `report`.
    pub fn status(&self) -> u8 {
        match self.groups.is_empty() {
            false => 1,
            true if self.tally.is_too_unknown() => 3,
            true => 0,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub kernels: u64,
    pub unknown: u64,
    /// The lowest numbers among the `unknown` kernels.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unknown_kernels: BTreeSet<u64>,
    /// What was exercised, by topic.
    pub counts: BTreeMap<String, BTreeMap<String, u64>>,
}

impl Tally {
    /// The topic under which the reasons for `unknown` are ranked.
    pub const UNKNOWN: &str = "unknown because";
    /// Keeps memory flat when every key is new.
    const KEYS_PER_TOPIC: usize = 1000;
    const UNKNOWN_KERNELS: usize = 100;

    pub fn add(&mut self, topic: &str, key: &str, amount: u64) {
        if let Some(count) = self.counts.get_mut(topic).and_then(|counts| counts.get_mut(key)) {
            *count = count.saturating_add(amount);
            return;
        }
        let counts = self.counts.entry(topic.into()).or_default();
        let count = counts.entry(if counts.len() < Tally::KEYS_PER_TOPIC { key } else { "others" }.into()).or_default();
        *count = count.saturating_add(amount);
    }

    /// Whether more than 1% of the kernels were `unknown`.
    pub fn is_too_unknown(&self) -> bool {
        self.unknown.saturating_mul(100) > self.kernels
    }

    pub fn get(&self, topic: &str, key: &str) -> u64 {
        self.counts.get(topic).and_then(|counts| counts.get(key)).copied().unwrap_or(0)
    }

    pub fn absorb(&mut self, other: &Tally) {
        self.kernels = self.kernels.saturating_add(other.kernels);
        self.unknown = self.unknown.saturating_add(other.unknown);
        other.unknown_kernels.iter().for_each(|&number| self.list_unknown(number));
        for (topic, counts) in &other.counts {
            counts.iter().for_each(|(key, &amount)| self.add(topic, key, amount));
        }
    }

    pub fn count_kernel(&mut self, sample: &Sample) {
        let kernel = &sample.kernel;
        let cfg = Cfg::of(kernel);
        let cycles = Cycles::of(&cfg);
        let ends = || kernel.blocks.iter().map(|block| &block.terminator);
        let shapes = [
            ("acyclic", cycles.all.is_empty()),
            ("irreducible", cycles.is_irreducible()),
            ("nested cycles", cycles.depth() > 1),
            ("several exits", ends().filter(|end| **end == Terminator::Exit).count() > 1),
            ("calls", kernel.has_calls()),
            ("switches", ends().any(|end| matches!(end, Terminator::Switch { .. }))),
        ];
        self.kernels += 1;
        self.add("sources", sample.source, 1);
        for feature in &sample.features {
            self.add("features", &feature.to_string(), 1);
        }
        self.add("size", "blocks", kernel.blocks.len() as u64);
        shapes.into_iter().filter(|&(_, holds)| holds).for_each(|(shape, _)| self.add("shapes", shape, 1));
    }

    pub fn count_divergence(&mut self, kernel: &Kernel, diverged: bool) {
        if kernel.interface.lanes > 1 {
            self.add("divergence", "several lanes", 1);
            self.add("divergence", "diverged", diverged.into());
        }
    }

    pub fn count_unknown(&mut self, sample: &Sample, why: &str) {
        self.unknown += 1;
        self.list_unknown(sample.index);
        // A campaign sets its own step bound, and has no such option.
        self.add(Tally::UNKNOWN, &why.replace(" (--max-steps)", ""), 1);
    }

    fn list_unknown(&mut self, number: u64) {
        self.unknown_kernels.insert(number);
        if self.unknown_kernels.len() > Tally::UNKNOWN_KERNELS {
            self.unknown_kernels.pop_last();
        }
    }
}

/// Findings that look like one fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Group {
    pub verdict: Verdict,
    pub machine: String,
    pub signature: String,
    /// How many kernels failed this way.
    pub count: u64,
    /// The numbers of the first of them. The plan makes each again from its number.
    pub kernels: Vec<u64>,
    /// The first few, shrunk and saved.
    pub examples: Vec<Finding>,
}

impl Group {
    pub const EXAMPLES: usize = 3;
    pub const LISTED_KERNELS: usize = 100;

    pub fn key(&self) -> (Verdict, &str, &str) {
        (self.verdict, &self.machine, &self.signature)
    }

    pub fn smallest(&self) -> Option<&Finding> {
        self.examples.iter().min_by_key(|finding| (finding.blocks, finding.lanes, finding.kernel))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The number of the kernel that it was shrunk from.
    pub kernel: u64,
    pub blocks: usize,
    pub lanes: u32,
    pub message: String,
    /// On disk, relative to the campaign's folder.
    pub files: Vec<PathBuf>,
    /// As in [`super::Writeup`].
    pub replay: Vec<String>,
}

impl Finding {
    pub fn path(&self) -> &Path {
        self.files.first().map_or(Path::new(""), PathBuf::as_path)
    }

    pub fn replay_words(&self) -> Vec<String> {
        let fill = |word: &String| {
            let files = self.files.iter().enumerate();
            files.fold(word.clone(), |word, (number, file)| {
                word.replace(&format!("{{{number}}}"), &file.to_string_lossy())
            })
        };
        self.replay.iter().map(fill).collect()
    }

    /// The command that replays it, ready for a shell.
    pub fn replay_command(&self) -> String {
        let words = self.replay_words();
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
    }
}
