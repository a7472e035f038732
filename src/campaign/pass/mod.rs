//! Tests an outside compiler: `fuzz --pass`.
//!
//! Kernels go through it in batches, and what comes back is read by content and judged as `validate` judges it.
//! A crash, a hang and invalid output are findings too.

mod compiler;
mod judge;
mod reduce;
mod writeup;

use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use compiler::Emit;

use super::{Hit, Sample, Tally, Tester, Writeup};
use crate::analysis::{Cfg, Cycles};
use crate::check::{DIVERGENT_UNIFORM, Settings, without_lines};
use crate::error::Error;
use crate::format::llvm;
use crate::kernel::{Block, Kernel, Verdict, limits};
use crate::outside::{Breakdown, COMPILER, Template, Tool};
use compiler::{Compiler, Product};
use judge::{Failed, Tested, judge, settings};

/// The inputs that each kernel gets besides its own. They cost little next to compiling it.
const SAMPLES: u32 = 3;
/// The topic under which kernels are counted by what the baseline made of them.
const BASELINE: &str = "against the baseline";
/// A kernel that any compiler should take.
const PROBE: &str = "kernel probe\nglobal out[lanes]\nentry:\n store out[lane], lane\n exit";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PassPlan {
    /// Test this command, such as 'opt -S -passes=simplifycfg {in} -o {out}'; no shell runs it
    pub pass: Option<String>,
    /// What the command reads
    pub emit: Option<Emit>,
    /// The target of the LLVM IR
    pub target: Option<llvm::Target>,
    /// How long one run of the command may take
    pub timeout: Option<Duration>,
    /// Only count the findings whose group has this text in its title; may be given again
    pub suppress: Vec<String>,
    /// Only count what this other command, or the same program in this folder, gets right
    pub baseline: Option<String>,
}

impl PassPlan {
    pub fn is_for_amd(&self) -> bool {
        self.emit.unwrap_or_default() == Emit::Llvm && self.target.unwrap_or_default() == llvm::Target::Amdgcn
    }
}

/// What one trivial kernel shows of the compiler.
struct Probe {
    most_lanes: u32,
    breakdown: Option<Breakdown>,
}

pub struct Pass {
    compiler: Compiler,
    baseline: Option<Compiler>,
    suppress: Vec<String>,
    probe: OnceLock<Probe>,
}

/// Whether `product` differs from what the compiler was given. `None` where the two are in different languages.
fn is_changed(given: Option<&Product>, product: &Product) -> Option<bool> {
    let (Product::Code(given), Product::Code(made)) = (given?, product) else { return None };
    let (given, made) = (&given.source()?.kernel, &made.source()?.kernel);
    let is_same = |(a, b): (&Block, &Block)| a.ops == b.ops && a.terminator == b.terminator;
    Some(given.blocks.len() != made.blocks.len() || !given.blocks.iter().zip(&made.blocks).all(is_same))
}

impl Pass {
    pub fn new(command: &str, plan: &PassPlan) -> Result<Pass, Error> {
        let compiler = Compiler {
            tool: Tool::new(Template::parse(command, "--pass")?, plan.timeout.unwrap_or(Duration::from_secs(10))),
            emit: plan.emit.unwrap_or_default(),
            target: plan.target.unwrap_or_default(),
        };
        let baseline = plan.baseline.as_ref().map(|baseline| compiler.tool.baseline(baseline)).transpose()?;
        let baseline = baseline.map(|tool| Compiler { tool, ..compiler.clone() });
        Ok(Pass { compiler, baseline, suppress: plan.suppress.clone(), probe: OnceLock::new() })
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
        // A baseline that compiles nothing would excuse nothing, and the user has to know.
        if let Some(baseline) = &self.baseline
            && let [Product::Broke(breakdown)] = &baseline.compile(&[Pass::probe_kernel(1)?])?[..]
        {
            return Err(Error(format!("--baseline: {}, even on the simplest kernel", breakdown.message)));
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

    fn hit(&self, sample: &Sample, failed: Failed, is_ir: bool) -> Result<Hit, Error> {
        let shape = if Cycles::of(&Cfg::of(&failed.kernel)).is_irreducible() { "irreducible" } else { "reducible" };
        let signature = match failed.breakdown.as_ref().or(failed.cause.as_ref()) {
            Some(signature) => signature.clone(),
            // A back end has too many passes, and takes too long, to search them for every hit.
            None if is_ir => {
                self.compiler.guilty_pass(&failed)?.map_or(shape.into(), |pass| format!("{pass}, {shape}"))
            }
            None => shape.into(),
        };
        let Failed { verdict, machine, message, kernel, .. } = failed;
        Ok(Hit { sample: Sample { kernel, ..sample.clone() }, verdict, machine, signature, message })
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
            samples[1..]
                .iter()
                .for_each(|other| tally.count_unknown(other, "the compiler fails on the simplest kernel"));
            let (sample, signature) = (Sample { kernel: Pass::probe_kernel(1)?, ..sample.clone() }, signature.clone());
            let message = format!("{message}, even on the simplest kernel: see whether the command is right");
            return Ok(vec![Hit { sample, verdict: Verdict::Fault, machine: COMPILER.into(), signature, message }]);
        }
        let mut kernels: Vec<Kernel> = samples.iter().map(|sample| sample.kernel.clone()).collect();
        kernels.iter_mut().for_each(|kernel| kernel.interface.lanes = kernel.interface.lanes.min(probe.most_lanes));
        let products = self.compiler.compile(&kernels)?;
        let olds = self.baseline.as_ref().map_or(Ok(Vec::new()), |baseline| baseline.compile(&kernels))?;
        let is_ir = |product: &Product| matches!(product, Product::Code(subject) if subject.program().is_none());
        let given =
            products.iter().any(is_ir).then(|| compiler::read(&self.compiler.source(&kernels).ok()?, &kernels).ok());
        let (given, mut hits) = (given.flatten().unwrap_or_default(), Vec::new());
        for (number, (kernel, product)) in kernels.iter().zip(&products).enumerate() {
            if let Some(changed) = is_changed(given.get(number), product) {
                tally.add("the pass", if changed { "changed" } else { "left alone" }, 1);
            }
            let settings = Settings { solving: samples[number].solving(), ..settings(kernel, SAMPLES) };
            if let (Product::Code(new), Some(Product::Code(old))) = (product, olds.get(number))
                && new.is_like(old)
            {
                tally.add(BASELINE, "compiled alike", 1);
                continue;
            }
            let (tested, outcome) = judge(kernel, product, &settings);
            let old = olds.get(number).map(|old| judge(kernel, old, &settings).0);
            if let Some(outcome) = outcome {
                tally.count_inputs(&samples[number], &outcome);
            }
            match tested {
                Tested::Passed if matches!(old, Some(Tested::Failed(_))) => tally.add(BASELINE, "fixed", 1),
                Tested::Passed if old.is_some() => tally.add(BASELINE, "changed and right", 1),
                Tested::Passed => {}
                Tested::Failed(failed) if old.is_some_and(|old| failed.is_known_from(&old)) => {
                    tally.add(BASELINE, "wrong in both", 1);
                }
                Tested::Unknown(why) => tally.count_unknown(&samples[number], &without_lines(&why)),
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
        let small = self.compiler.reduce(
            Failed { verdict, machine, message, breakdown, cause, kernel: hit.sample.kernel.clone() },
            self.baseline.as_ref(),
            stop,
        )?;
        if stop() {
            let message = format!("{}; shrinking was cut short", small.message);
            return Ok(Hit { sample: Sample { kernel: small.kernel, ..hit.sample.clone() }, message, ..hit.clone() });
        }
        // What is saved has to fail in a file of its own too.
        let alone = self.compiler.compile(std::slice::from_ref(&small.kernel))?;
        let again = alone.first().and_then(|product| small.recurs(&small.kernel, product));
        let guilty = again.as_ref().map(|again| self.compiler.guilty_pass(again)).transpose()?.flatten();
        let message = match (again, guilty) {
            _ if stop() => small.message,
            (Some(again), Some(pass)) => format!("{}; the first guilty pass is `{pass}`", again.message),
            (Some(again), None) => again.message,
            (None, _) => {
                return Ok(Hit { message: format!("{}; it did not fail again by itself", hit.message), ..hit.clone() });
            }
        };
        Ok(Hit { sample: Sample { kernel: small.kernel, ..hit.sample.clone() }, message, ..hit.clone() })
    }

    fn write_up(&self, hit: &Hit) -> Result<Writeup, Error> {
        self.compiler.write_up(hit)
    }
}
