//! Everything that decides which kernels a campaign makes and what it does with them.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::generate::Family;
use crate::generate::rich::Feature;
use crate::machine::{Fault, Reconverge};
use crate::smt::{self, Requirement};

/// It is saved with the campaign. A field that an older file lacks takes its default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// The same seed gives the same kernels and findings, at any --jobs
    pub seed: u64,
    /// Where graphs come from
    pub source: Option<Origin>,
    /// A folder of LLVM IR whose mutants are the kernels
    pub seeds: Option<PathBuf>,
    /// What every graph must be, such as irreducible,exits=2,not-early-join; see docs/solver.md
    pub require: Vec<Requirement>,
    /// The kind of random kernel
    pub family: Option<Family>,
    /// What kernels may have besides plain arithmetic
    pub features: Option<Vec<Feature>>,
    /// The most blocks in a random kernel
    pub blocks: Option<u32>,
    /// Lanes in every kernel
    pub lanes: Option<u32>,
    /// Take only every Nth kernel, from the Kth on
    pub shard: Option<Shard>,
    /// Machines to check, or `all`
    pub machines: Vec<String>,
    /// Bx registers on hanoi
    pub bx: Option<u16>,
    /// Where hanoi joins lanes
    pub reconverge: Option<Reconverge>,
    /// Break a lowering on purpose, to see the checker catch it
    pub inject: Option<Fault>,
    /// Solve inputs for the missed edges of one kernel in N, or with 0, of none
    pub solve_every: Option<u64>,
    /// These can end a campaign, but not change its kernels.
    #[serde(skip)]
    pub solver: smt::Limits,
    #[serde(flatten)]
    pub compiler: super::pass::PassPlan,
    /// Search every schedule of each kernel
    pub all_schedules: bool,
    /// Prove each lowering for every path of 3 lanes, or of --lanes
    pub all_paths: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray, strum::EnumMessage,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Origin {
    /// Random graphs of a family.
    Random,
    /// Graphs of exactly --blocks blocks, whose edges Z3 chooses.
    Smt,
    /// Every graph of exactly --blocks blocks, each proved with --all-paths.
    Exhaustive,
}

impl Plan {
    pub fn family(&self) -> Family {
        self.family.unwrap_or(match self.inject {
            Some(Fault::DropBarrier) => Family::Block,
            Some(fault) if fault.involves_waiting() => Family::Sync,
            _ if self.compiler.is_for_shaders() => Family::Shader,
            _ => Family::Mixed,
        })
    }

    pub fn blocks(&self) -> usize {
        self.blocks.unwrap_or(16) as usize
    }

    /// Those that were asked for, or else all for a tool that reads no shaders. With none, kernels are the plain ones.
    pub fn features(&self) -> &[Feature] {
        let are_rich = self.compiler.is_given() && !self.compiler.is_for_shaders();
        self.features.as_deref().unwrap_or(if are_rich { Feature::VARIANTS } else { &[] })
    }

    pub fn shard(&self) -> Shard {
        self.shard.unwrap_or(Shard { number: 1, count: 1 })
    }

    /// The first option, the shard aside, in which `other` differs.
    pub fn difference(&self, other: &Plan) -> Option<String> {
        let [ours, theirs] = [self, other].map(|plan| serde_json::json!(Plan { shard: None, ..plan.clone() }));
        let (key, value) = ours.as_object()?.iter().find(|(key, value)| theirs[key] != **value)?;
        let shown = |value: &serde_json::Value| if value.is_null() { "unset".into() } else { value.to_string() };
        Some(format!("`{key}` is {} there, and {} here", shown(&theirs[key]), shown(value)))
    }
}

/// Shard K of N has the kernels whose number leaves K - 1 when divided by N.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub number: u32,
    pub count: u32,
}

impl Shard {
    /// The number of its kernel at `position`.
    pub fn index(self, position: u64) -> u64 {
        position.saturating_mul(self.count.into()).saturating_add(u64::from(self.number - 1))
    }

    /// How many of the first `total` kernels are its own.
    pub fn share(self, total: u64) -> u64 {
        total.saturating_sub(u64::from(self.number - 1)).div_ceil(self.count.into())
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
        let shard = numbers.filter(|&(number, count)| (1..=count).contains(&number) && count <= 1_000_000);
        shard
            .map(|(number, count)| Shard { number, count })
            .ok_or("a shard is K/N, with K from 1 to N and N up to a million")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Shard, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        shard.to_string()
    }
}
