//! Tests an outside compiler: `fuzz --pass`.

use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::compiler::{self, Breakdown, Compiler, Emit, Product};
use super::process::Template;
use super::{Error, Hit, Sample, Tally, Tester, Writeup};
use crate::analysis::{Cfg, Cycles};
use crate::check::{Checker, DIVERGENT_UNIFORM, Outcome, Settings, Subject, lockstep_hazard};
use crate::format::llvm;
use crate::format::load::Format;
use crate::kernel::{Kernel, Name, Verdict, limits};
use crate::machine::Kind;
use crate::transform::reductions;
use crate::warp::Ending;

/// The inputs that each kernel gets besides its own. They cost little next to compiling it.
const SAMPLES: u32 = 3;
/// What stands in the place of a machine when the compiler gave no code.
const COMPILER: &str = "compiler";
/// Each step of shrinking a hang waits out the time limit, so there are only this many.
const HANGS_IN_SHRINKING: usize = 6;

/// A kernel that any compiler should take.
const PROBE: &str = "kernel probe\nglobal out[lanes]\nentry:\n store out[lane], lane\n exit";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct PassPlan {
    /// Test this command, such as 'opt -S -passes=simplifycfg {in} -o {out}'; no shell runs it
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["inject", "machines"])]
    pub pass: Option<String>,
    /// What the command reads [default: llvm]
    #[arg(long, value_enum, requires = "pass")]
    pub emit: Option<Emit>,
    /// The target of the LLVM IR [default: amdgcn]
    #[arg(long, value_enum, requires = "pass")]
    pub target: Option<llvm::Target>,
    /// How long one run of the command may take [default: 10s]
    #[arg(long, value_name = "T", value_parser = crate::smt::duration, requires = "pass")]
    pub timeout: Option<Duration>,
    /// Only count the findings whose group has this text in its title; may be given again
    #[arg(long, value_name = "TEXT", requires = "pass")]
    pub suppress: Vec<String>,
}

/// What one trivial kernel shows of the compiler.
struct Probe {
    most_lanes: u32,
    breakdown: Option<Breakdown>,
}

pub struct Pass {
    compiler: Compiler,
    suppress: Vec<String>,
    probe: OnceLock<Probe>,
}

/// A failure of one kernel.
#[derive(Clone)]
struct Failed {
    verdict: Verdict,
    machine: String,
    message: String,
    /// For a breakdown, its signature.
    breakdown: Option<String>,
    /// A known kind of miscompile that accounts for it.
    cause: Option<String>,
    /// The kernel, with the input that shows the failure as its own.
    kernel: Kernel,
}

enum Tested {
    Passed,
    Unknown(String),
    Failed(Box<Failed>),
}

fn settings(kernel: &Kernel, samples: u32) -> Settings {
    // A sampled input gets a hundredth of this.
    Settings { max_steps: 2_000 * (kernel.blocks.len() as u64 + 50), samples, ..Settings::default() }
}

fn judge(checker: &Checker, product: &Product) -> Tested {
    let mut kernel = checker.kernel().clone();
    let subject = match product {
        Product::Code(subject) => subject,
        Product::Unsupported(why) => return Tested::Unknown(why.clone()),
        Product::Broke(Breakdown { signature, message, .. }) => {
            let (machine, message, breakdown) = (COMPILER.into(), message.clone(), Some(signature.clone()));
            return Tested::Failed(Box::new(Failed {
                verdict: Verdict::Fault,
                machine,
                message,
                breakdown,
                cause: None,
                kernel,
            }));
        }
    };
    let mut outcome: Outcome = checker.check(subject);
    if let (Verdict::Ok, Subject::Kernel(_), Ok(stack)) = (outcome.verdict, &**subject, Kind::named("stack")) {
        outcome = lockstep_hazard(checker, subject, stack).map_or(outcome, |(_, hazard)| hazard);
    }
    if outcome.verdict == Verdict::Unknown {
        return Tested::Unknown(outcome.message);
    }
    if !outcome.is_failure() || outcome.kernel_to_blame {
        return Tested::Passed;
    }
    outcome.witness.into_iter().for_each(|witness| kernel.interface = witness.input);
    let (verdict, machine, message) = (outcome.verdict, outcome.machine.to_string(), outcome.message);
    let cause = outcome.cause.map(String::from);
    Tested::Failed(Box::new(Failed { verdict, machine, message, breakdown: None, cause, kernel }))
}

/// Whether `product` differs from what the compiler was given. `None` where the two are in different languages.
fn is_changed(given: Option<&Product>, product: &Product) -> Option<bool> {
    let (Product::Code(given), Product::Code(made)) = (given?, product) else { return None };
    let (Subject::Kernel(given), Subject::Kernel(made)) = (&**given, &**made) else { return None };
    let is_same =
        |(a, b): (&crate::kernel::Block, &crate::kernel::Block)| a.ops == b.ops && a.terminator == b.terminator;
    Some(given.blocks.len() != made.blocks.len() || !given.blocks.iter().zip(&made.blocks).all(is_same))
}

impl Pass {
    pub fn new(command: &str, plan: &PassPlan) -> Result<Pass, Error> {
        let compiler = Compiler {
            command: Template::parse(command)?,
            emit: plan.emit.unwrap_or_default(),
            target: plan.target.unwrap_or_default(),
            timeout: plan.timeout.unwrap_or(Duration::from_secs(10)),
        };
        Ok(Pass { compiler, suppress: plan.suppress.clone(), probe: OnceLock::new() })
    }

    fn probe_kernel(lanes: u32) -> Result<Kernel, Error> {
        let mut kernel: Kernel = PROBE.parse().map_err(|error| Error(format!("{error}")))?;
        kernel.interface.lanes = lanes;
        Ok(kernel)
    }

    fn probe(&self) -> Result<&Probe, Error> {
        if let Some(probe) = self.probe.get() {
            return Ok(probe);
        }
        let is_nvptx = self.compiler.emit == Emit::Llvm && self.compiler.target == llvm::Target::Nvptx;
        let widest = if is_nvptx || self.compiler.emit == Emit::Ptx { 32 } else { limits::LANES };
        let probe = match self.compiler.compile(&[Pass::probe_kernel(widest)?])?.pop() {
            Some(Product::Code(_)) => Probe { most_lanes: widest, breakdown: None },
            Some(Product::Broke(breakdown)) => Probe { most_lanes: widest, breakdown: Some(breakdown) },
            // That is how a wave of 32 answers 64 lanes.
            _ => Probe { most_lanes: 32, breakdown: None },
        };
        Ok(self.probe.get_or_init(|| probe))
    }

    /// Whether `kernel` fails through `compiler` as `like` does.
    fn fails_like(like: &Failed, kernel: &Kernel, product: &Product) -> Option<Failed> {
        let settings = settings(kernel, 0);
        let Tested::Failed(failed) = judge(&Checker::new(kernel, &settings), product) else { return None };
        let kind = |it: &Failed| (it.verdict, it.machine.clone(), it.breakdown.clone(), it.cause.clone());
        (kind(&failed) == kind(like)).then_some(*failed)
    }

    /// The first pass of an LLVM tool after which the kernel fails.
    fn guilty_pass(&self, failed: &Failed) -> Result<Option<String>, Error> {
        let (kernels, mut compiler) = (std::slice::from_ref(&failed.kernel), self.compiler.clone());
        let is_llvm_tool = matches!(compiler.command.program().split('-').next(), Some("opt" | "llc"));
        let Some(source) = compiler.source(kernels).ok().filter(|_| is_llvm_tool && failed.breakdown.is_none()) else {
            return Ok(None);
        };
        compiler.command.0.insert(1, "-opt-bisect-limit=-1".into());
        let log = compiler.command.run(&source, compiler.extension(), compiler.timeout)?.log;
        let name = |line: &str| {
            Some(line.strip_prefix("BISECT: running pass (")?.split_once(") ")?.1.split(" on ").next()?.to_string())
        };
        let passes: Vec<String> = log.lines().filter_map(name).collect();
        let mut fails_with = |limit: usize| -> Result<bool, Error> {
            compiler.command.0[1] = format!("-opt-bisect-limit={limit}");
            let products = compiler.compile(kernels)?;
            Ok(products.first().is_some_and(|product| Pass::fails_like(failed, &failed.kernel, product).is_some()))
        };
        // With no optional pass at all, a failure is a required pass's.
        if passes.is_empty() || fails_with(0)? {
            return Ok(None);
        }
        let (mut good, mut bad) = (0, passes.len());
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            *(if fails_with(middle)? { &mut bad } else { &mut good }) = middle;
        }
        Ok(Some(passes[good].clone()))
    }

    fn hit(&self, sample: &Sample, failed: Failed, is_ir: bool) -> Result<Hit, Error> {
        let shape = if Cycles::of(&Cfg::of(&failed.kernel)).is_irreducible() { "irreducible" } else { "reducible" };
        let signature = match failed.breakdown.as_ref().or(failed.cause.as_ref()) {
            Some(signature) => signature.clone(),
            // A back end has too many passes, and takes too long, to search them for every hit.
            None if is_ir => self.guilty_pass(&failed)?.map_or(shape.into(), |pass| format!("{pass}, {shape}")),
            None => shape.into(),
        };
        let Failed { verdict, machine, message, kernel, .. } = failed;
        Ok(Hit { sample: Sample { kernel, ..sample.clone() }, verdict, machine, signature, message })
    }

    /// Greedy shrinking, as `check::shrink` does it, but with many candidates to each run of the compiler.
    fn reduce(&self, mut smallest: Failed, stop: &dyn Fn() -> bool) -> Result<Failed, Error> {
        let name = smallest.kernel.interface.name.clone();
        let shared_memory = |kernel: &Kernel| {
            let settings = Settings { max_steps: settings(kernel, 0).max_steps / 50, ..settings(kernel, 0) };
            let baseline = Checker::new(kernel, &settings).baselines.swap_remove(0);
            (baseline.run.ending == Ending::Finished).then(|| baseline.shares_memory())
        };
        // A smaller kernel has to end, and must not gain a race.
        let may_share = shared_memory(&smallest.kernel) != Some(false);
        let is_sound = |kernel: &Kernel| shared_memory(kernel).is_some_and(|shares| may_share || !shares);
        let most = if smallest.breakdown.is_some() { 1 } else { self.compiler.batch_size() };
        let mut steps_left =
            if smallest.breakdown.as_deref() == Some("hangs") { HANGS_IN_SHRINKING } else { usize::MAX };
        let (mut position, mut lap_is_whole, mut size) = (0, true, most.min(4));
        while !stop() && steps_left > 0 {
            let candidates = (position..).zip(reductions(&smallest.kernel, position));
            let candidates = candidates.filter_map(|(at, kernel)| Some((at, kernel.filter(is_sound)?)));
            let (positions, mut kernels): (Vec<usize>, Vec<Kernel>) = candidates.take(size).unzip();
            let Some(&last) = positions.last() else {
                if std::mem::replace(&mut lap_is_whole, true) {
                    break;
                }
                position = 0;
                continue;
            };
            kernels
                .iter_mut()
                .enumerate()
                .for_each(|(number, kernel)| kernel.interface.name = Name::numbered("k", number));
            let products = self.compiler.compile(&kernels)?;
            let mut tried = positions.into_iter().zip(kernels.iter().zip(&products));
            match tried.find_map(|(at, (kernel, product))| Some((at, Pass::fails_like(&smallest, kernel, product)?))) {
                Some(found) => {
                    (position, smallest) = found;
                    (lap_is_whole, size, steps_left) = (false, most.min(4), steps_left - 1);
                }
                None => (position, size) = (last + 1, most.min(2 * size)),
            }
        }
        smallest.kernel.interface.name = name;
        Ok(smallest)
    }

    /// The command as `lit` runs it.
    fn run_line(&self) -> String {
        let words = self.compiler.command.0.iter().map(|word| {
            let quoted = shlex::try_quote(&word.replace("{in}", "_in_").replace("{out}", "_out_")).map(String::from);
            quoted.unwrap_or_default().replace("_in_", "%s").replace("_out_", "%t")
        });
        let line = words.collect::<Vec<_>>().join(" ");
        if line.contains("%s") { line } else { line + " < %s" }
    }
}

impl Tester for Pass {
    fn batch_size(&self) -> usize {
        self.compiler.batch_size()
    }

    fn is_hopeless(&self) -> bool {
        self.probe.get().is_some_and(|probe| probe.breakdown.is_some())
    }

    fn test(&self, samples: &[Sample], tally: &mut Tally) -> Result<Vec<Hit>, Error> {
        let probe = self.probe()?;
        if let (Some(Breakdown { signature, message, .. }), Some(sample)) = (&probe.breakdown, samples.first()) {
            samples[1..].iter().for_each(|_| tally.count_unknown("the compiler fails on the simplest kernel"));
            let (sample, signature) = (Sample { kernel: Pass::probe_kernel(1)?, ..sample.clone() }, signature.clone());
            let message = format!("{message}, even on the simplest kernel: see whether the command is right");
            return Ok(vec![Hit { sample, verdict: Verdict::Fault, machine: COMPILER.into(), signature, message }]);
        }
        let mut kernels: Vec<Kernel> = samples.iter().map(|sample| sample.kernel.clone()).collect();
        kernels.iter_mut().for_each(|kernel| kernel.interface.lanes = kernel.interface.lanes.min(probe.most_lanes));
        let products = self.compiler.compile(&kernels)?;
        let is_ir = |product: &Product| matches!(product, Product::Code(subject) if subject.program().is_none());
        let given =
            products.iter().any(is_ir).then(|| compiler::read(&self.compiler.source(&kernels).ok()?, &kernels).ok());
        let (given, mut hits) = (given.flatten().unwrap_or_default(), Vec::new());
        for (number, (kernel, product)) in kernels.iter().zip(&products).enumerate() {
            if let Some(changed) = is_changed(given.get(number), product) {
                tally.add("the pass", if changed { "changed" } else { "left alone" }, 1);
            }
            let settings = settings(kernel, SAMPLES);
            let checker = Checker::new(kernel, &settings);
            tally.count_divergence(kernel, checker.baselines[0].run.warp.log.diverged);
            match judge(&checker, product) {
                Tested::Passed => {}
                Tested::Unknown(why) => tally.count_unknown(&without_lines(&why)),
                Tested::Failed(failed) => {
                    let hit = self.hit(&samples[number], *failed, is_ir(product))?;
                    let title = format!("{} on {} ({})", hit.verdict, hit.machine, hit.signature);
                    match self.suppress.iter().any(|text| title.contains(text)) {
                        true => tally.add("suppressed", &title, 1),
                        false => hits.push(hit),
                    }
                }
            }
        }
        Ok(hits)
    }

    fn shrink(&self, hit: &Hit, stop: &dyn Fn() -> bool) -> Result<Hit, Error> {
        if self.is_hopeless() {
            return Ok(hit.clone());
        }
        let (verdict, machine, message) = (hit.verdict, hit.machine.clone(), hit.message.clone());
        let breakdown = (machine == COMPILER).then(|| hit.signature.clone());
        let cause = (hit.signature == DIVERGENT_UNIFORM).then(|| hit.signature.clone());
        let small = self
            .reduce(Failed { verdict, machine, message, breakdown, cause, kernel: hit.sample.kernel.clone() }, stop)?;
        // What is saved has to fail in a file of its own too.
        let alone = self.compiler.compile(std::slice::from_ref(&small.kernel))?;
        let Some(small) = alone.first().and_then(|product| Pass::fails_like(&small, &small.kernel, product)) else {
            return Ok(Hit { message: format!("{}; it did not fail again by itself", hit.message), ..hit.clone() });
        };
        let guilty = self.guilty_pass(&small)?.map(|pass| format!("; the first guilty pass is `{pass}`"));
        let message = small.message + &guilty.unwrap_or_default();
        Ok(Hit { sample: Sample { kernel: small.kernel, ..hit.sample.clone() }, message, ..hit.clone() })
    }

    fn write_up(&self, hit: &Hit) -> Result<Writeup, Error> {
        let (kernel, compiler) = (&hit.sample.kernel, &self.compiler);
        let source = compiler.source(std::slice::from_ref(kernel)).map_err(|why| Error(why.0))?;
        let input = crate::check::describe_input(&kernel.interface);
        let lines = [
            format!("RUN: {}", self.run_line()),
            format!("{} on {}: {}", hit.verdict, hit.machine, hit.message),
            format!(
                "{} lanes{}{input}; other memory starts as 0",
                kernel.interface.lanes,
                if input.is_empty() { "" } else { ", " }
            ),
        ];
        let header = |mark: &str| {
            lines.iter().map(|line| format!("{mark} {}\n", line.replace(char::is_control, " "))).collect::<String>()
        };
        let mut files = vec![(".simt".to_string(), header("#") + &kernel.to_string())];
        if compiler.emit != Emit::Simt {
            let mark = if compiler.emit == Emit::Llvm { ";" } else { "//" };
            files.insert(0, (format!(".{}", compiler.extension()), header(mark) + &source));
        }
        let output = if hit.machine == COMPILER { None } else { compiler.output(&source)?.ok() };
        let Some(output) = output else {
            let words = compiler.command.0.iter().map(|word| word.replace("{in}", "{0}").replace("{out}", "/dev/null"));
            return Ok(Writeup { files, replay: words.collect() });
        };
        let extension = match Format::of(&output) {
            Some(Format::Llvm) => "ll",
            Some(Format::Amdgcn) => "s",
            Some(Format::Sass) => "sass",
            Some(Format::Simt) => "simt",
            _ => "prog",
        };
        files.push((format!(".after.{extension}"), output));
        let replay = [
            "warpcheck".into(),
            "validate".into(),
            format!("{{{}}}", files.len() - 2),
            format!("{{{}}}", files.len() - 1),
        ];
        Ok(Writeup { files, replay: replay.into() })
    }
}

/// `why` without the places that it names, which depend on the batch.
fn without_lines(why: &str) -> String {
    let mut pieces = why.split("line ");
    let first = pieces.next().unwrap_or_default().to_string();
    let rest = pieces.map(|piece| match piece.trim_start_matches(|c: char| c.is_ascii_digit()) {
        after if after.len() < piece.len() => format!("line N{after}"),
        _ => format!("line {piece}"),
    });
    (first + &rest.collect::<String>()).replace(" (line N)", "").replace("line N: ", "")
}
