//! The commands, and the options that several of them share.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, CommandFactory, Parser, Subcommand};

use super::search::SearchArgs;
use super::{check, fuzz, lower, run, shrink};
use crate::campaign::Error;
use crate::check::{Pin, Settings};
use crate::machine::{Fault, Options, Reconverge};
use crate::report::File;
use crate::warp::{LaneOrder, Schedule, SideOrder};

/// Checks GPU (SIMT) control flow without a GPU.
#[derive(Parser)]
#[command(
    name = "warpcheck",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  warpcheck check lock.simt                 On which machines does this kernel hang?
  warpcheck validate before.ll after.ll     Did the pass keep the meaning?
  warpcheck fuzz --time 60s                 Random kernels on every default machine
  warpcheck fuzz --inject drop-break        Watch the checker catch a broken lowering

Exit status: 0 holds, 1 finding, 2 bad usage or input, 3 unknown."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run kernels on SIMT machines, and compare them with independent lanes
    #[command(after_help = "Examples:
  warpcheck check corpora
  warpcheck check lock.simt --machine hanoi --lanes 4 --html lock.html")]
    Check(check::CheckArgs),
    /// Check that a compiler's output refines its input
    #[command(after_help = "Examples:
  warpcheck validate before.ll after.ll
  warpcheck lower k.simt --to hanoi | warpcheck validate k.simt -")]
    Validate(check::ValidateArgs),
    /// Generate kernels, check them, and shrink and save what fails
    #[command(after_help = "Examples:
  warpcheck fuzz --count 100000 --blocks 40
  warpcheck fuzz --time 8h --shard 3/16 --out night/3
  warpcheck fuzz --resume --out night/3")]
    Fuzz(fuzz::FuzzArgs),
    /// Only generate kernels
    #[command(after_help = "Example:
  warpcheck gen --family irreducible --count 20 --out kernels")]
    Gen(fuzz::GenArgs),
    /// Execute a kernel or a program once, and show its trace
    #[command(after_help = "Example:
  warpcheck run lock.simt --machine hanoi --lanes 4")]
    Run(run::RunArgs),
    /// Print a kernel as a machine's program, or in another language
    #[command(after_help = "Examples:
  warpcheck lower k.simt --to hanoi --bx 2 --reconverge early
  warpcheck lower k.simt --to dot")]
    Lower(lower::LowerArgs),
    /// Reduce a failing kernel, keeping its verdict
    #[command(after_help = "Example:
  warpcheck shrink big.simt --machine stack --out small.simt")]
    Shrink(shrink::ShrinkArgs),
    /// Merge the shards of a campaign, and show its results
    #[command(after_help = "Example:
  warpcheck report night/* --html night.html")]
    Report(fuzz::ReportArgs),
    /// Print a completion script for a shell
    #[command(after_help = "Example:
  source <(warpcheck completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Print one JSON object in place of the report
    #[arg(long)]
    pub json: bool,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write a page that works offline, with the graph, the lanes and a stepper
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
}

/// How to lower and run a kernel. A file can give these too, on a line that starts with `# warpcheck:`.
#[derive(Parser, Clone)]
#[command(no_binary_name = true, about = None, long_about = None)]
pub struct Tuning {
    /// Machines to run on; also `reference` and `all`
    #[arg(long = "machine", value_name = "M", value_delimiter = ',')]
    pub machines: Vec<String>,
    /// Lanes in the warp, in place of the file's number
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    pub lanes: Option<u32>,
    /// Bx registers on hanoi before it spills [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    bx: Option<u16>,
    /// Where hanoi joins lanes [default: ipdom]
    #[arg(long, value_enum)]
    reconverge: Option<Reconverge>,
    /// Break a lowering on purpose
    #[arg(long, value_enum, value_name = "FAULT")]
    inject: Option<Fault>,
    /// Which side of a divergent branch runs first [default: documented]
    #[arg(long, value_enum)]
    sides: Option<SideOrder>,
    /// Which lane a store or an atomic serves first [default: lowest]
    #[arg(long, value_enum)]
    lane_order: Option<LaneOrder>,
    /// Blocks that the reference may run on the file's own input; a machine gets ten times as many steps [default: 10000000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 48))]
    max_steps: Option<u64>,
    /// Inputs to try besides the file's own [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    samples: Option<u32>,
    /// Fix an argument: a=2, or x=1,2,3 for one that differs by lane
    #[arg(long = "arg", value_name = "NAME=V")]
    pub arguments: Vec<Pin>,
    /// Fix a buffer's first 32-bit words, the rest being 0, or its size: in=4,5,6 or in[64]
    #[arg(long = "buffer", value_name = "NAME=V,…")]
    pub buffers: Vec<Pin>,
    #[command(flatten)]
    search: SearchArgs,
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
            max_steps: self.max_steps.unwrap_or(default.max_steps),
            samples: self.samples.unwrap_or(default.samples),
            pins: [&self.arguments[..], &self.buffers].concat(),
            searches: self.search.searches(self.lanes),
            ..default
        }
    }
}

/// The options that were typed and that bear on a verdict, the machine aside.
pub fn flags_to_replay(matches: &ArgMatches) -> Vec<String> {
    let cli = Cli::command();
    let Some((command, matches)) =
        matches.subcommand().and_then(|(name, matches)| Some((cli.find_subcommand(name)?, matches)))
    else {
        return Vec::new();
    };
    let mut words = Vec::new();
    for arg in command
        .get_arguments()
        .filter(|arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine))
    {
        let Some(long) = arg.get_long().filter(|long| !matches!(*long, "machine" | "json" | "junit" | "html")) else {
            continue;
        };
        for value in matches.get_raw(arg.get_id().as_str()).into_iter().flatten() {
            words.push(format!("--{long}"));
            words.extend(arg.get_action().takes_values().then(|| value.to_string_lossy().into_owned()));
        }
    }
    words
}
