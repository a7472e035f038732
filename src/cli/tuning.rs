//! The options that say how a kernel is lowered and run.

use clap::Parser;

use super::flags::choice;
use super::search::SearchArgs;
use crate::check::{Pin, Settings};
use crate::error::Error;
use crate::kernel::{Asked, Dimensions, limits};
use crate::machine::{Fault, Options, Reconverge};
use crate::report::File;
use crate::warp::{LaneOrder, Schedule, SideOrder};

/// How to lower and run a kernel. A file can give these too, on a line that starts with `# warpcheck:`.
#[derive(Parser, Clone)]
#[command(no_binary_name = true, about = None, long_about = None)]
pub struct Tuning {
    /// Machines to run on; also `reference` and `all`
    #[arg(long = "machine", value_name = "M", value_delimiter = ',')]
    pub machines: Vec<String>,
    /// Lanes in the warp, in place of the file's number
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    lanes: Option<u32>,
    /// The threads of a block, up to 1024 in all [default: what the code declares, or a guess]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = block)]
    threads: Option<Dimensions>,
    /// The blocks of the grid, of which a few run [default: one runs, and its number is an input]
    #[arg(long, value_name = "X[,Y[,Z]]")]
    groups: Option<Dimensions>,
    /// Dynamic shared memory [default: as much as the code needs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=1 << 20))]
    shared_bytes: Option<u64>,
    /// Look for data races, as `check` does anyway in IR and listings
    #[arg(long, conflicts_with = "no_races")]
    races: bool,
    /// Do not look for data races
    #[arg(long)]
    no_races: bool,
    /// Bx registers on hanoi before it spills [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    bx: Option<u16>,
    /// Where hanoi joins lanes [default: ipdom]
    #[arg(long, value_parser = choice::<Reconverge>())]
    reconverge: Option<Reconverge>,
    /// Break a lowering on purpose
    #[arg(long, value_parser = choice::<Fault>(), value_name = "FAULT")]
    pub inject: Option<Fault>,
    /// Which side of a divergent branch runs first [default: documented]
    #[arg(long, value_parser = choice::<SideOrder>())]
    sides: Option<SideOrder>,
    /// Which lane a store or an atomic serves first [default: lowest]
    #[arg(long, value_parser = choice::<LaneOrder>())]
    lane_order: Option<LaneOrder>,
    /// Blocks that the reference may run on the file's own input; a machine gets ten times as many steps [default: 10000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 48))]
    max_steps: Option<u64>,
    /// Inputs to try besides the file's own [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    samples: Option<u32>,
    /// Fix an argument, by name or as argN: a=2, or x=1,2,3 for one that differs by lane
    #[arg(long = "arg", value_name = "NAME=V")]
    pub arguments: Vec<Pin>,
    /// Fix a buffer's first 32-bit words, the rest being 0, or its size: in=4,5,6 or in[64]
    #[arg(long = "buffer", value_name = "NAME=V,…")]
    pub buffers: Vec<Pin>,
    #[command(flatten)]
    search: SearchArgs,
}

fn block(text: &str) -> Result<Dimensions, String> {
    let block: Dimensions = text.parse()?;
    if block.count() > limits::THREADS.into() {
        return Err(format!("a block has at most {} threads", limits::THREADS));
    }
    Ok(block)
}

impl Tuning {
    /// These options, with the file's own where they say nothing.
    pub fn for_file(&self, file: &File) -> Result<Tuning, Error> {
        let mut lines = file.text.trim_start_matches('\u{feff}').lines().zip(1..);
        let Some((words, number)) =
            lines.find_map(|(line, number)| Some((line.trim_start().strip_prefix("# warpcheck:")?, number)))
        else {
            return Ok(self.clone());
        };
        let own = Tuning::try_parse_from(words.split_whitespace()).map_err(|error| {
            let error = error.to_string();
            Error(format!(
                "{}:{number}: {}",
                file.path,
                error.lines().next().unwrap_or_default().trim_start_matches("error: ")
            ))
        })?;
        Ok(Tuning {
            machines: if self.machines.is_empty() { own.machines } else { self.machines.clone() },
            lanes: self.lanes.or(own.lanes),
            threads: self.threads.or(own.threads),
            groups: self.groups.or(own.groups),
            shared_bytes: self.shared_bytes.or(own.shared_bytes),
            races: self.races || (own.races && !self.no_races),
            no_races: self.no_races || (own.no_races && !self.races),
            bx: self.bx.or(own.bx),
            reconverge: self.reconverge.or(own.reconverge),
            inject: self.inject.or(own.inject),
            sides: self.sides.or(own.sides),
            lane_order: self.lane_order.or(own.lane_order),
            max_steps: self.max_steps.or(own.max_steps),
            samples: self.samples.or(own.samples),
            arguments: [own.arguments, self.arguments.clone()].concat(),
            buffers: [own.buffers, self.buffers.clone()].concat(),
            search: self.search.or(&own.search),
        })
    }

    /// Whether the user has said how much work to do.
    pub fn sets_bounds(&self) -> bool {
        self.max_steps.is_some() || self.samples.is_some()
    }

    pub fn launch(&self) -> Asked {
        Asked { lanes: self.lanes, threads: self.threads, groups: self.groups, shared_bytes: self.shared_bytes }
    }

    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        let Options { bx, reconverge, .. } = default.options;
        Settings {
            options: Options {
                bx: self.bx.unwrap_or(bx),
                reconverge: self.reconverge.unwrap_or(reconverge),
                fault: self.inject,
            },
            schedule: Schedule {
                sides: self.sides.unwrap_or_default(),
                lanes: self.lane_order.unwrap_or_default(),
                ..Schedule::default()
            },
            sides_are_chosen: self.sides.is_some(),
            launch: self.launch(),
            races: (self.races || self.no_races).then_some(self.races),
            max_steps: self.max_steps.unwrap_or(default.max_steps),
            samples: self.samples.unwrap_or(default.samples),
            pins: [&self.arguments[..], &self.buffers].concat(),
            searches: self.search.searches(self.lanes),
            ..default
        }
    }
}
