//! `run`: one execution, and its trace.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, Value, json};

use super::args::{OutputArgs, Tuning};
use super::input;
use super::output::Forms;
use crate::campaign::Error;
use crate::check::{Issued, Origin, Outcome, Picture, Run, Subject, Target, run_alone};
use crate::format::load::{Content, Request};
use crate::kernel::{OpKind, Verdict};
use crate::machine::{Pc, Unsupported};
use crate::report::{Case, Checked, html, junit, picture, plain, terminal};
use crate::warp::{Ending, Memory};

#[derive(Args)]
pub struct RunArgs {
    /// A kernel, which runs on the reference unless --machine is given, or a program
    file: PathBuf,
    /// Which kernel or function of the file
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Leave the trace out
    #[arg(long)]
    no_trace: bool,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    output: OutputArgs,
}

struct Execution {
    case: Case,
    memory: Option<Memory>,
    trace: Picture,
    is_truncated: bool,
    issued: Issued,
    lanes: u32,
}

/// The instructions that a run issued, where each data operation is one.
fn total_issued(subject: &Subject, run: &Run, by_pc: &[Issued]) -> Issued {
    let Some(program) = subject.program() else {
        return Issued { times: run.warp.log.operations, lanes: run.warp.log.lane_operations };
    };
    by_pc.iter().enumerate().fold(Issued::default(), |total, (pc, issued)| {
        let ops = program.stretch(Pc::new(pc));
        let weight =
            if ops.is_empty() { 1 } else { ops.iter().filter(|op| !matches!(op.kind, OpKind::Mark(_))).count() as u64 };
        Issued { times: total.times + weight * issued.times, lanes: total.lanes + weight * issued.lanes }
    })
}

impl Execution {
    fn active_share(&self) -> f64 {
        self.issued.lanes as f64 / (self.issued.times * u64::from(self.lanes)).max(1) as f64
    }

    fn buffers(&self) -> impl Iterator<Item = (&str, Vec<crate::warp::Value>)> {
        self.memory.iter().flat_map(|memory| {
            let observed = memory.extents.iter_enumerated().filter(|(_, extent)| extent.space.is_observed());
            observed.map(|(id, extent)| (&*extent.name, memory.words(id).collect()))
        })
    }
}

impl Forms for Execution {
    fn terminal(&self) -> String {
        let mut text = if self.trace.steps.is_empty() {
            String::new()
        } else {
            picture::draw(&self.trace, 0..self.trace.steps.len()) + "\n"
        };
        if self.is_truncated {
            text += "The trace is cut short here; the run went on.\n";
        }
        for (name, words) in self.buffers() {
            let shown: Vec<String> = words.iter().take(256).map(ToString::to_string).collect();
            _ = writeln!(
                text,
                "{} = {}{}",
                plain(name),
                shown.join(", "),
                if words.len() > 256 { ", … (--json has them all)" } else { "" }
            );
        }
        if self.memory.is_some() {
            _ = writeln!(
                text,
                "{} instructions issued, with {:.1}% of the lanes active",
                self.issued.times,
                100.0 * self.active_share()
            );
        }
        text + &terminal::details(&self.case, &self.case.checked[0], self.trace.steps.is_empty())
    }

    fn json(&self) -> Value {
        let mut result = json!(self.case.checked[0].outcome);
        let words = |words: Vec<crate::warp::Value>| words.into_iter().map(|word| json!(word.defined())).collect();
        result["memory"] =
            self.buffers().map(|(name, values)| (name.into(), words(values))).collect::<Map<_, _>>().into();
        result["trace"] =
            self.trace.steps.iter().map(|(block, mask)| json!({ "block": block, "mask": mask })).collect();
        result["trace_truncated"] = json!(self.is_truncated);
        result["issued"] = json!(self.issued.times);
        result["active"] = json!(self.active_share());
        result
    }

    fn html(&self) -> String {
        html::results(std::slice::from_ref(&self.case), &[])
    }

    fn junit(&self) -> String {
        junit::results(std::slice::from_ref(&self.case), &[])
    }
}

pub fn run(args: &RunArgs) -> Result<u8, Error> {
    let file = input::read(&args.file)?;
    let tuning = args.tuning.for_file(&file)?;
    let target = match &tuning.machines[..] {
        [] => None,
        [name] if name != "all" => Some(Target::named(name)?),
        _ => return Err(Error("`run` takes one machine: use `check` for several".into())),
    };
    let machine = target.and_then(Target::machine);
    let (format, units) = input::load(&file, Request { lanes: tuning.lanes, machine, ..Request::default() })?;
    let mut unit = input::choose(&file, units, args.kernel.as_deref())?;
    let settings = tuning.settings();
    if let Ok(content) = &mut unit.content {
        let input = match content {
            Content::Kernel(kernel) => &mut kernel.interface,
            Content::Program(program) => program.interface_mut(),
        };
        super::check::known_pins(&settings, [&*input].into_iter())?;
        settings.pins.iter().for_each(|pin| pin.apply(input, 0));
    }
    let mut case = Case {
        before: file.clone(),
        after: None,
        kernel: None,
        schedule: settings.schedule.clone(),
        checked: Vec::new(),
    };
    let subject: Result<Subject, Unsupported> = match (unit.content, machine) {
        (Ok(Content::Kernel(kernel)), Some(machine)) => (machine.lower)(case.kernel.insert(kernel), &settings.options)
            .map(|program| Subject::Program(program, Origin::Lowered)),
        (Ok(Content::Program(program)), None) if target.is_some() => {
            return Err(Error(format!(
                "{}: a program for {} cannot run on the reference",
                file.path,
                program.machine()
            )));
        }
        (content, _) => content.map(|content| Subject::of(content, format)),
    };
    let mut execution = Execution {
        case,
        memory: None,
        trace: Picture::default(),
        is_truncated: false,
        issued: Issued::default(),
        lanes: 0,
    };
    let outcome = match &subject {
        Err(why) => Outcome::new(&unit.name, target.map_or("reference", Target::name), Verdict::Unknown, &why.0),
        Ok(subject) => {
            let mut by_pc = vec![Issued::default(); subject.program().map_or(0, |program| program.len())];
            let (run, outcome) = run_alone(subject, &settings, !args.no_trace, &mut by_pc);
            // A failure's own picture has an endless loop cut to one lap.
            let picture = outcome.picture.clone().filter(|_| !args.no_trace);
            execution.is_truncated = run.warp.log.truncated && !matches!(run.ending, Ending::Repeats { .. });
            execution.trace = picture.map_or_else(|| Picture::of(subject, &run), |picture| *picture);
            (execution.issued, execution.lanes) = (total_issued(subject, &run, &by_pc), subject.interface().lanes);
            execution.memory = Some(run.warp.data.memory);
            outcome
        }
    };
    let status = outcome.status();
    execution.case.checked.push(Checked { subject: subject.ok(), outcome, replay: String::new() });
    args.output.deliver(&execution, status)
}
