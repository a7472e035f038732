//! `fuzz`, `gen` and `report`.

use std::hash::BuildHasher;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::flags::Typed;
use super::interrupt::stop_on_interrupt;
use super::output::{self, Forms, OutputArgs};
use super::plan::PlanArgs;
use crate::campaign::{Limits, Machines, Merged, Pass, Plan, Record, Source, Store, Tester, drive, merge};
use crate::error::Error;
use crate::outside::{INTERRUPTED, spirv};
use crate::report::{self, html, json, junit, worst};
use crate::smt::duration;
use crate::sweep::mutants::Mutants;

const DEFAULT_COUNT: u64 = 10_000;
const DEFAULT_GEN_COUNT: u64 = 100;
const OVERTIME: Duration = Duration::from_secs(30);

#[derive(Args)]
pub struct FuzzArgs {
    /// Kernels to test, over all shards [default: 10000, or no limit with --time]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// Stop after this long, such as 60s or 8h; shrinking may take 30s more
    #[arg(long, value_name = "T", value_parser = duration)]
    time: Option<Duration>,
    #[command(flatten)]
    plan: PlanArgs,
    /// Threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    jobs: Option<u16>,
    /// The campaign's folder [default: under warpcheck-out, made at the first finding]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on with the campaign in --out, or start it if there is none
    #[arg(long, requires = "out")]
    resume: bool,
    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Args)]
pub struct GenArgs {
    /// Kernels to make, over all shards [default: 100, or all of a finite source]
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    #[command(flatten)]
    plan: PlanArgs,
    /// Write one .simt file each, or with --seeds one .ll file, into this folder; without it they are only counted
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct ReportArgs {
    /// Folders that `fuzz --out` wrote, or one folder that holds them
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

impl Forms for Merged {
    fn terminal(&self) -> String {
        report::campaign::render(self)
    }

    fn json(&self) -> String {
        json::document(json::campaign(self))
    }

    fn html(&self) -> String {
        html::campaign(self, super::check::replay)
    }

    fn junit(&self) -> String {
        junit::campaign(self)
    }

    fn sarif(&self) -> String {
        report::sarif::campaign(self)
    }
}

fn tester(plan: &Plan) -> Result<Box<dyn Tester>, Error> {
    if plan.seeds.is_some() {
        return Ok(Box::new(Mutants::new(&plan.compiler)?));
    }
    if plan.compiler.is_given() {
        return Ok(Box::new(Pass::new(&plan.compiler)?));
    }
    Ok(Box::new(Machines::new(plan)?))
}

/// The record to go on from. What `folder` holds is never lost: it is continued, or made again exactly.
fn record_in(folder: &Path, args: &FuzzArgs, fresh: Record) -> Result<Record, Error> {
    let Some(saved) = Store::load(folder)? else { return Ok(fresh) };
    let plan = &fresh.plan;
    let other_shard = (saved.plan.shard() != plan.shard()).then(|| format!("it is shard {}", saved.plan.shard()));
    // A bare --resume takes the saved options.
    let is_bare = args.resume && Plan { solver: Default::default(), ..plan.clone() } == Plan::default();
    let difference = if is_bare { None } else { plan.difference(&saved.plan).or(other_shard) };
    match difference {
        Some(difference) => {
            Err(Error::at(folder, format!("this folder holds another campaign ({difference}): choose another --out")))
        }
        None if args.resume => {
            let plan = Plan { solver: plan.solver.clone(), ..saved.plan };
            Ok(Record { count: args.count.or(saved.count), plan, ..saved })
        }
        None if saved.finished && saved.count == fresh.count && args.time.is_none() => Ok(fresh),
        None => Err(Error::at(
            folder,
            "this folder holds an earlier run of this campaign: go on with --resume, or choose another --out",
        )),
    }
}

/// Drawn on standard error, and only if that is a terminal.
fn progress_bar(record: &Record, time: Option<Duration>) -> impl Fn(&Record) + use<> {
    let bar = ProgressBar::new(1000).with_finish(indicatif::ProgressFinish::AndClear);
    bar.set_style(ProgressStyle::with_template("{bar:24} {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (first, seconds_before) = (record.tally.kernels, record.seconds);
    let goal = record.count.map(|count| record.plan.shard().share(count));
    move |record| {
        if bar.is_hidden() {
            return;
        }
        let (done, spent) = (record.tally.kernels, record.seconds - seconds_before);
        let rate = (done - first) as f64 / spent.max(1e-3);
        let by_count = goal.map(|goal| goal.saturating_sub(done) as f64 / rate.max(1e-3));
        let left = by_count.into_iter().chain(time.map(|time| (time.as_secs_f64() - spent).max(0.0))).reduce(f64::min);
        bar.set_position(left.map_or(0, |left| (1000.0 * spent / (spent + left)) as u64));
        let left = left
            .map(|left| format!(", {} left", humantime::format_duration(Duration::from_secs(left as u64))))
            .unwrap_or_default();
        bar.set_message(format!(
            "{done} kernels, {rate:.0} a second, {} groups of findings{left}",
            record.groups.len()
        ));
    }
}

pub fn fuzz(args: &FuzzArgs, typed: &Typed) -> Result<u8, Error> {
    let plan = args.plan.plan(typed)?;
    if plan.seeds.is_some() && plan.compiler.pass.is_none() {
        return Err(Error("--seeds needs a compiler for its mutants: give one with --pass".into()));
    }
    args.output.spare([])?;
    if plan.compiler.is_for_shaders() && !spirv::has_validator() {
        output::tell("spirv-val is not installed, so only what we cannot read counts as invalid output");
    }
    stop_on_interrupt();
    let total = Source::new(&plan)?.total();
    tester(&plan)?;
    let fresh = Record {
        count: args.count.or(total).or(args.time.is_none().then_some(DEFAULT_COUNT)),
        ..Record::new(plan.clone())
    };
    let (mut store, mut record) = match &args.out {
        Some(folder) => (Store::open(folder.clone())?, record_in(folder, args, fresh)?),
        None => {
            let name = rustc_hash::FxBuildHasher.hash_one(json!([plan, fresh.count, args.time]).to_string()) as u32;
            (Store::on_demand(Path::new("warpcheck-out").join(format!("{name:08x}"))), fresh)
        }
    };
    if record.count.is_none() && args.time.is_none() {
        return Err(Error::at(
            &store.folder,
            "this campaign ran for a time: say how much longer with --time, or how far with --count",
        ));
    }
    let jobs = args.jobs.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from);
    let (limits, progress) = (
        Limits { time: args.time, overtime: OVERTIME, jobs, interrupted: &INTERRUPTED },
        progress_bar(&record, args.time),
    );
    let driven = drive(&*tester(&record.plan)?, &mut record, &mut store, &limits, progress);
    match driven {
        Err(error) if record.tally.kernels == 0 => return Err(error),
        Err(Error(ref message)) => output::complain(message),
        Ok(()) => {}
    }
    // An interrupted campaign has not shown what it was asked to.
    let status = if driven.is_ok() { worst([record.status(), if record.finished { 0 } else { 3 }]) } else { 2 };
    args.output.deliver(&Merged::single(record.located_in(&store.folder)), status)
}

pub fn generate(args: &GenArgs, typed: &Typed) -> Result<u8, Error> {
    typed.refuse(&PlanArgs::OF_TESTING, "for `gen`, which tests nothing")?;
    let plan = args.plan.plan(typed)?;
    let (source, shard) = (Source::new(&plan)?, plan.shard());
    if let Some(folder) = &args.out {
        std::fs::create_dir_all(folder).map_err(|cause| Error::at(folder, cause))?;
    }
    let mut made = 0;
    for position in 0..shard.share(args.count.or(source.total()).unwrap_or(DEFAULT_GEN_COUNT)) {
        let Some(sample) = source.sample(shard.index(position))? else { break };
        if let Some(folder) = &args.out {
            let (extension, text) = match sample.mutated {
                Some(mutated) => ("ll", mutated.text.clone()),
                None => ("simt", sample.kernel.to_string()),
            };
            let path = folder.join(format!("k{:06}.{extension}", sample.index));
            output::spare(&path, [], |old| old == text)?;
            std::fs::write(&path, text).map_err(|cause| Error::at(&path, cause))?;
        }
        made += 1;
    }
    output::print(&if args.json { json::document(json!({ "kernels": made })) } else { format!("{made} kernels\n") })
        .map(|()| 0)
}

pub fn report(args: &ReportArgs) -> Result<u8, Error> {
    args.output.spare([])?;
    let merged = merge(&args.folders)?;
    args.output.deliver(&merged, worst([merged.record.status(), if merged.record.finished { 0 } else { 3 }]))
}
