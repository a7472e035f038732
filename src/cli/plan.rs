//! The options that decide a campaign's kernels, and what is done with them.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use strum::VariantArray;

use super::flags::{Typed, choice};
use super::solver::LimitArgs;
use crate::campaign::{Emit, Origin, PassPlan, Plan, Shard};
use crate::check::Target;
use crate::error::Error;
use crate::format::llvm;
use crate::generate::Family;
use crate::generate::rich::Feature;
use crate::machine::{Fault, Reconverge};
use crate::smt::{Limits, Requirement, duration};

#[derive(Args)]
#[command(group = ArgGroup::new("tool").args(["pass", "uniformity"]))]
pub struct PlanArgs {
    /// The same seed gives the same kernels and findings, at any --jobs
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Where graphs come from
    #[arg(long, value_parser = choice::<Origin>())]
    source: Option<Origin>,
    /// Mutate the control flow of the LLVM IR in this folder, in place of making kernels
    #[arg(long, value_name = "DIR")]
    seeds: Option<PathBuf>,
    /// What every graph must be, such as irreducible,exits=2,not-early-join; see docs/solver.md [implies --source smt]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    require: Vec<Requirement>,
    /// The kind of random kernel [default: mixed, or shader for a tool that reads shaders]
    #[arg(long, value_enum, value_name = "F")]
    family: Option<Family>,
    /// What kernels may have: all, none, or some of those in docs/campaigns.md [default: all for a tool that reads LLVM IR, PTX or .simt, else none]
    #[arg(long, value_name = "A,B", value_parser = features)]
    features: Option<Features>,
    /// The most blocks in a random kernel [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=50_000))]
    blocks: Option<u32>,
    /// Lanes in every kernel [default: varied]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=64))]
    lanes: Option<u32>,
    /// Take only every Nth kernel, from the Kth on
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Machines to check, or `all` [default: stack, hanoi, predicated, execmask]
    #[arg(long = "machine", value_name = "M", value_delimiter = ',')]
    machines: Vec<String>,
    /// Bx registers on hanoi [default: varied]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    bx: Option<u16>,
    /// Where hanoi joins lanes [default: varied]
    #[arg(long, value_parser = choice::<Reconverge>())]
    reconverge: Option<Reconverge>,
    /// Break a lowering on purpose, to see the checker catch it
    #[arg(long, value_parser = choice::<Fault>(), value_name = "FAULT")]
    inject: Option<Fault>,
    /// Solve inputs for the missed edges of one kernel in N, or with 0, of none [default: 2003]
    #[arg(long, value_name = "N", help_heading = "Solver")]
    solve_every: Option<u64>,
    #[command(flatten)]
    solver: LimitArgs,
    /// Test this command, such as 'opt -S -passes=simplifycfg {in} -o {out}'; no shell runs it
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["inject", "machines"])]
    pass: Option<String>,
    /// Hold what this `opt` takes for uniform against execution, such as opt-22
    #[arg(long, value_name = "OPT", conflicts_with_all = ["inject", "machines", "emit", "solve_every"])]
    uniformity: Option<String>,
    /// What the command reads [default: llvm]
    #[arg(long, value_parser = choice::<Emit>(), requires = "pass")]
    emit: Option<Emit>,
    /// The target of the LLVM IR [default: amdgcn]
    #[arg(long, value_parser = choice::<llvm::Target>(), requires = "tool")]
    target: Option<llvm::Target>,
    /// How long one run of the command may take [default: 10s]
    #[arg(long, value_name = "T", value_parser = duration, requires = "tool")]
    timeout: Option<Duration>,
    /// Only count the findings whose group has this text in its title; may be given again
    #[arg(long, value_name = "TEXT", requires = "tool")]
    suppress: Vec<String>,
    /// Only count what this other command, or the same program in this folder, gets right
    #[arg(long, value_name = "CMD_OR_DIR", requires = "tool")]
    baseline: Option<String>,
    /// Search every schedule of each kernel
    #[arg(long)]
    all_schedules: bool,
    /// Prove each lowering for every path of 3 lanes, or of --lanes
    #[arg(long)]
    all_paths: bool,
}

#[derive(Clone)]
struct Features(Vec<Feature>);

fn features(list: &str) -> Result<Features, String> {
    let mut features = Feature::VARIANTS.to_vec();
    let names: Vec<String> = features.iter().map(Feature::to_string).collect();
    match list {
        "all" => {}
        "none" => features.clear(),
        _ => match list.split(',').find(|&name| !names.iter().any(|known| known == name)) {
            Some(name) => return Err(format!("`{name}` is none of {}", names.join(", "))),
            None => features.retain(|feature| list.split(',').any(|name| feature.to_string() == name)),
        },
    }
    Ok(Features(features))
}

impl PlanArgs {
    /// The options that bear on how kernels are tested, and not on which are made.
    pub const OF_TESTING: [&str; 9] =
        ["machine", "bx", "reconverge", "solve-every", "timeout", "suppress", "baseline", "all-schedules", "all-paths"];

    /// Refuses the options that the tester would not obey.
    pub fn plan(&self, typed: &Typed) -> Result<Plan, Error> {
        let of_machines = ["bx", "reconverge", "all-schedules", "all-paths"];
        if self.pass.is_some() {
            typed.refuse(&of_machines, "with --pass")?;
        } else if self.uniformity.is_some() {
            typed.refuse(&of_machines, "with --uniformity")?;
            if self.target == Some(llvm::Target::None) || self.lanes == Some(1) {
                return Err(Error("--uniformity needs a GPU for a target, and several lanes".into()));
            }
        } else if !self.machines.is_empty() {
            let machines: Vec<&str> = Target::list(&self.machines)?.into_iter().map(Target::name).collect();
            typed.refuse_other_lowerings(&machines, self.inject)?;
        } else if let Some(fault) = self.inject {
            typed.refuse_other_lowerings(&[fault.machine()], self.inject)?;
        }
        if self.seeds.is_some() {
            let of_graphs = ["source", "require", "family", "features", "blocks", "lanes", "inject", "solve-every"];
            let others = ["emit", "target", "uniformity"];
            typed.refuse(&[&of_graphs[..], &others, &LimitArgs::NAMES].concat(), "with --seeds")?;
        }
        if self.emit.is_some_and(|emit| emit != Emit::Llvm) {
            typed.refuse(&["target"], "unless LLVM IR is emitted")?;
        }
        if !cfg!(feature = "smt") {
            let solves = self.solve_every.is_some_and(|period| period > 0).then_some("solve-every");
            typed.refuse(&[&LimitArgs::NAMES[..], solves.as_slice()].concat(), "in a build without the solver")?;
        }
        Ok(Plan {
            seed: self.seed,
            source: self.source,
            seeds: self.seeds.clone(),
            require: self.require.clone(),
            family: self.family,
            features: self.features.clone().map(|Features(list)| list),
            blocks: self.blocks,
            lanes: self.lanes,
            shard: self.shard,
            machines: self.machines.clone(),
            bx: self.bx,
            reconverge: self.reconverge,
            inject: self.inject,
            solve_every: self.solve_every,
            solver: self.solver.or(Limits::default()),
            compiler: PassPlan {
                pass: self.pass.clone(),
                uniformity: self.uniformity.clone(),
                emit: self.emit,
                target: self.target,
                timeout: self.timeout,
                suppress: self.suppress.clone(),
                baseline: self.baseline.clone(),
            },
            all_schedules: self.all_schedules,
            all_paths: self.all_paths,
        })
    }
}
