//! Tests an outside compiler: `fuzz --pass` and `fuzz --uniformity`.
//!
//! Kernels go through it in batches, and what comes back is read by content and judged as `validate` judges it.
//! A crash, a hang and invalid output are findings too.

mod cause;
mod compiler;
mod judge;
mod reduce;
mod writeup;

use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use compiler::Emit;

use super::{Hit, Sample, Tally, Tester, Writeup};
use crate::check::{Settings, without_lines};
use crate::error::Error;
use crate::format::{llvm, text_of};
use crate::generate::rich::keep_collectives_outside_cycles;
use crate::kernel::{Block, Kernel, Verdict, limits};
use crate::outside::{Breakdown, COMPILER, Template, Tool};
use crate::uniformity::Analysis;
use cause::shape;
use compiler::{Compiler, Product};
use judge::{Failed, Tested, judge, settings};

/// The inputs that each kernel gets besides its own. They cost little next to compiling it.
const SAMPLES: u32 = 5;
/// A kernel that any compiler should take.
const PROBE: &str = "kernel probe\nglobal out[lanes]\nentry:\n store out[lane], lane\n exit";
/// One that takes convergence tokens to write.
const PROBE_OF_TOKENS: &str = "kernel probe\nlanes 2\nglobal out[lanes]\nentry:\n m = activemask\n n = add n, m\n \
                               again = ltu n, lane\n branch again, entry, end\nend:\n store out[lane], n\n exit";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PassPlan {
    /// Test this command, such as 'opt -S -passes=simplifycfg {in} -o {out}'; no shell runs it
    pub pass: Option<String>,
    /// Test what this `opt` takes for uniform
    pub uniformity: Option<String>,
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
    /// The topic under which kernels are counted by what the baseline made of them.
    pub const BASELINE: &str = "against the baseline";

    /// Adds `hit` to `hits`, or only counts it if it is suppressed.
    pub fn keep(&self, hit: Hit, hits: &mut Vec<Hit>, tally: &mut Tally) {
        let title = format!("{} on {} ({})", hit.verdict, hit.machine, hit.signature);
        match self.suppress.iter().any(|text| title.contains(text)) {
            true => tally.add("suppressed", &title, 1),
            false => hits.push(hit),
        }
    }

    /// Whether kernels go to an outside tool, and not to our own machines.
    pub fn is_given(&self) -> bool {
        self.pass.is_some() || self.uniformity.is_some()
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(10))
    }

    pub fn is_for_shaders(&self) -> bool {
        self.emit.is_some_and(Emit::is_shader)
    }

    pub fn is_for_amd(&self) -> bool {
        self.emit.unwrap_or_default() == Emit::Llvm && self.target.unwrap_or_default() == llvm::Target::Amdgcn
    }
}

/// What one trivial kernel shows of the compiler.
struct Probe {
    most_lanes: u32,
    /// Whether it can be told which trips of a cycle meet.
    meets_in_cycles: bool,
    breakdown: Option<Breakdown>,
}

pub struct Pass {
    compiler: Compiler,
    baseline: Option<Compiler>,
    plan: PassPlan,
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
    pub fn new(plan: &PassPlan) -> Result<Pass, Error> {
        let (emit, target) = (plan.emit.unwrap_or_default(), plan.target.unwrap_or_default());
        let compiling = |tool| Compiler { tool, emit, target, analysis: None };
        let analysing = |command: &String, flag| {
            let analysis = Analysis::new(command, flag, plan.timeout())?;
            Ok::<_, Error>(Compiler { analysis: Some(analysis.clone()), ..compiling(analysis.tool) })
        };
        let (compiler, baseline) = if let Some(opt) = &plan.uniformity {
            (analysing(opt, "--uniformity")?, plan.baseline.as_ref().map(|it| analysing(it, "--baseline")).transpose()?)
        } else {
            let tool = Tool::new(Template::parse(plan.pass.as_deref().unwrap_or_default(), "--pass")?, plan.timeout());
            let baseline = plan.baseline.as_ref().map(|baseline| tool.baseline(baseline)).transpose()?;
            (compiling(tool), baseline.map(compiling))
        };
        Ok(Pass { compiler, baseline, plan: plan.clone(), probe: OnceLock::new() })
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
        let (most_lanes, breakdown) = match self.compiler.compile(&[Pass::probe_kernel(widest)?])?.pop() {
            Some(Product::Code(_) | Product::Claims(..)) => (widest, None),
            Some(Product::Broke(breakdown)) => (widest, Some(breakdown)),
            // That is how a wave of 32 answers 64 lanes.
            _ => (32, None),
        };
        let mut meets_in_cycles = breakdown.is_none() && self.compiler.emit != Emit::Ptx;
        let looping: Kernel = PROBE_OF_TOKENS.parse().map_err(|error| Error(format!("{error}")))?;
        for compiler in [&self.compiler].into_iter().chain(&self.baseline) {
            if meets_in_cycles {
                let products = compiler.compile(std::slice::from_ref(&looping))?;
                meets_in_cycles = match &products[..] {
                    // A tool may drop the request for maximal reconvergence.
                    [Product::Code(output)] => output.source().is_none_or(|output| output.unchecked.is_none()),
                    // That is a finding, and must not be avoided.
                    [Product::Broke(breakdown)] => breakdown.is_invalid_output && compiler.emit.is_shader(),
                    other => matches!(other, [Product::Claims(..)]),
                };
            }
        }
        Ok(self.probe.get_or_init(|| Probe { most_lanes, meets_in_cycles, breakdown }))
    }

    fn hit(&self, sample: &Sample, failed: Failed, product: &Product) -> Result<Hit, Error> {
        let signature = match (&failed.breakdown, &failed.cause, self.compiler.culprit(&failed)?) {
            (Some(breakdown), ..) => breakdown.clone(),
            (_, Some(cause), _) if self.compiler.analysis.is_none() => cause.clone(),
            (_, Some(cause), _) => format!("{cause}, {}", shape(&failed.kernel)),
            (_, _, Some(culprit)) => format!("{culprit}, {}", shape(&failed.kernel)),
            _ => self.compiler.needs(&failed, product)?,
        };
        let Failed { verdict, machine, message, cause, kernel, .. } = failed;
        Ok(Hit { sample: Sample { kernel, ..sample.clone() }, verdict, machine, signature, cause, message })
    }

    /// A small kernel that fails as `failed` does, and the pass that is to blame for that.
    fn reduce(&self, failed: Failed, stop: &dyn Fn() -> bool) -> Result<(Failed, Option<String>), Error> {
        let is_new =
            |failed: &Failed| self.baseline.as_ref().map_or(Ok(true), |baseline| Ok(!baseline.shares(failed)?));
        let culprit = self.compiler.culprit(&failed)?;
        let small = self.compiler.reduce(failed.clone(), &is_new, stop)?;
        if stop() || self.compiler.culprit(&small)? == culprit {
            return Ok((small, culprit));
        }
        // It has slid into another fault, as a rare one does into a frequent one. Asking at every step is slow.
        let is_same = |failed: &Failed| Ok(is_new(failed)? && self.compiler.culprit(failed)? == culprit);
        Ok((self.compiler.reduce(failed, &is_same, stop)?, culprit))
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
            let (verdict, machine) = (Verdict::Fault, COMPILER.into());
            return Ok(vec![Hit { sample, verdict, machine, signature, cause: None, message }]);
        }
        let mut kernels: Vec<Kernel> = samples.iter().map(|sample| sample.kernel.clone()).collect();
        for kernel in &mut kernels {
            kernel.interface.lanes = kernel.interface.lanes.min(probe.most_lanes);
            if !probe.meets_in_cycles && self.compiler.emit.is_shader() {
                // Without maximal reconvergence, lanes need not meet again even after an `if`.
                kernel.blocks.iter_mut().for_each(|block| block.ops.retain(|op| !op.reads_mask()));
                tally.add("left out", "subgroup operations, since the tool has no maximal reconvergence", 1);
            } else if !probe.meets_in_cycles {
                keep_collectives_outside_cycles(kernel);
            }
        }
        let products = self.compiler.compile(&kernels)?;
        let olds = self.baseline.as_ref().map_or(Ok(Vec::new()), |baseline| baseline.compile(&kernels))?;
        let is_ir = |product: &Product| matches!(product, Product::Code(subject) if subject.program().is_none());
        let given = products.iter().any(is_ir).then(|| {
            let text = text_of(&self.compiler.source(&kernels).ok()?).ok()?;
            compiler::read(&text, &kernels).ok()
        });
        let (given, mut hits) = (given.flatten().unwrap_or_default(), Vec::new());
        for (number, (kernel, product)) in kernels.iter().zip(&products).enumerate() {
            if let Some(changed) = is_changed(given.get(number), product) {
                tally.add("the pass", if changed { "changed" } else { "left alone" }, 1);
            }
            if let Product::Claims(claimed, _) = product {
                tally.add("uniformity", "claims", claimed.count() as u64);
            }
            let settings = Settings { solving: samples[number].solving(), ..settings(kernel, SAMPLES) };
            if let (Product::Code(new), Some(Product::Code(old))) = (product, olds.get(number))
                && new.is_like(old)
            {
                tally.add(PassPlan::BASELINE, "compiled alike", 1);
                continue;
            }
            let (tested, outcome) = judge(kernel, product, &settings);
            let old = olds.get(number).map(|old| judge(kernel, old, &settings).0);
            if let Some(outcome) = outcome {
                tally.count_inputs(&samples[number], &outcome);
            }
            match tested {
                Tested::Passed if matches!(old, Some(Tested::Failed(_))) => tally.add(PassPlan::BASELINE, "fixed", 1),
                Tested::Passed if old.is_some() => tally.add(PassPlan::BASELINE, "changed and right", 1),
                Tested::Passed => {}
                Tested::Failed(failed) if old.is_some_and(|old| failed.is_known_from(&old)) => {
                    tally.add(PassPlan::BASELINE, "wrong in both", 1);
                }
                Tested::Unknown(why) => tally.count_unknown(&samples[number], &without_lines(&why)),
                Tested::Failed(failed) => {
                    self.plan.keep(self.hit(&samples[number], *failed, product)?, &mut hits, tally);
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
        let (cause, kernel) = (hit.cause.clone(), hit.sample.kernel.clone());
        let (small, culprit) = self.reduce(Failed { verdict, machine, message, breakdown, cause, kernel }, stop)?;
        if stop() {
            let message = format!("{}; shrinking was cut short", small.message);
            return Ok(Hit { sample: Sample { kernel: small.kernel, ..hit.sample.clone() }, message, ..hit.clone() });
        }
        // What is saved has to fail in a file of its own too.
        let alone = self.compiler.compile(std::slice::from_ref(&small.kernel))?;
        let again = alone.first().and_then(|product| small.recurs(&small.kernel, product));
        let message = match (again, culprit) {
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
