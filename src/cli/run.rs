//! `run`: one execution, and its trace.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Map, json};

use super::flags::{SEARCHES, Typed};
use super::output::{Forms, OutputArgs};
use super::tuning::Tuning;
use super::{dispatch, input};
use crate::check::{Outcome, Picture, Target, run_once};
use crate::error::Error;
use crate::format::SourceLines;
use crate::kernel::{OpKind, Verdict};
use crate::library::files::add_source_lines;
use crate::machine::{Pc, Unsupported};
use crate::report::terminal::Teller;
use crate::report::{Case, Checked, Finding, Results, html, json, junit, picture, plain, sarif};
use crate::run::{Issued, Origin, Run, Subject};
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
    /// It has one case, with one result.
    results: Results,
    memory: Option<Memory>,
    /// How a Vulkan driver can repeat it.
    dispatch: Option<serde_json::Value>,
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
        let case = &self.results.cases[0];
        text + &Teller::new(case, false).finding(&Finding::alone(&case.checked[0]), self.trace.steps.is_empty())
    }

    fn json(&self) -> String {
        let mut result = json!(self.results.cases[0].checked[0].outcome);
        let words = |words: Vec<crate::warp::Value>| words.into_iter().map(|word| json!(word.defined())).collect();
        result["memory"] =
            self.buffers().map(|(name, values)| (name.into(), words(values))).collect::<Map<_, _>>().into();
        result["dispatch"] = json!(self.dispatch);
        result["trace"] =
            self.trace.steps.iter().map(|(block, mask)| json!({ "block": block, "mask": mask })).collect();
        result["trace_truncated"] = json!(self.is_truncated);
        result["issued"] = json!(self.issued.times);
        result["active"] = json!(self.active_share());
        json::document(result)
    }

    fn html(&self) -> String {
        html::results(&self.results)
    }

    fn junit(&self) -> String {
        junit::results(&self.results)
    }

    fn sarif(&self) -> String {
        sarif::results(&self.results)
    }
}

pub fn run(args: &RunArgs, typed: &Typed) -> Result<u8, Error> {
    typed.refuse(&[&SEARCHES[..], &["samples"]].concat(), "for `run`, which makes one execution")?;
    args.output.spare([&*args.file])?;
    let file = input::read(&args.file)?;
    let tuning = args.tuning.for_file(&file)?;
    let target = match &tuning.machines[..] {
        [] => None,
        [name] if name != "all" => Some(Target::named(name)?),
        _ => return Err(Error("`run` takes one machine: use `check` for several".into())),
    };
    let machine = target.and_then(Target::machine);
    let (parsed, unit) = input::choose(&file, tuning.launch(), args.kernel.as_deref())?;
    let own = parsed.machine(unit);
    if let (Some(own), Some(target)) = (own, target)
        && !machine.is_some_and(|machine| machine.shares_programs_with(own))
    {
        return Err(Error(format!("{}: a program for {own} cannot run on {}", file.path, target.name())));
    }
    let runs_on = [target.map(Target::name).or(own).unwrap_or("reference")];
    typed.refuse_for(&runs_on, if own.is_none() { &runs_on } else { &[] }, args.tuning.inject)?;
    let settings = tuning.settings();
    let mut read = input::supported(&file, parsed.subject(unit, None, machine))?;
    if let Ok(subject) = &mut read {
        input::verify_pins(&file, &settings, subject.interface())?;
        let interface = subject.interface_mut();
        let launched = if parsed.declared().is_some() { Ok(()) } else { interface.launch_as(&settings.launch) };
        match launched {
            Ok(()) => settings.pins.iter().for_each(|pin| pin.apply(interface, 0)),
            Err(why) => read = Err(Unsupported(why)),
        }
    }
    let mut case = Case {
        before: file.clone(),
        after: None,
        compilation: None,
        kernel: None,
        schedule: settings.schedule.clone(),
        checked: Vec::new(),
    };
    let subject = match (read, machine) {
        (Ok(Subject::Kernel(source)), Some(machine)) => {
            (machine.lower)(case.kernel.insert(Box::new(source.kernel)), &settings.options)
                .map(|program| Subject::Program(program, Origin::Lowered))
        }
        (read, _) => read,
    };
    let mut execution = Execution {
        results: Results::default(),
        memory: None,
        dispatch: None,
        trace: Picture::default(),
        is_truncated: false,
        issued: Issued::default(),
        lanes: 0,
    };
    let mut outcome = match &subject {
        Err(why) => Outcome::new(&parsed.names[unit], runs_on[0], Verdict::Unknown, &why.0),
        Ok(subject) => {
            let (run, by_pc, outcome) = run_once(subject, !args.no_trace, &settings);
            // A failure's own picture has an endless loop cut to one lap.
            let picture = if args.no_trace { None } else { outcome.picture.clone() };
            execution.is_truncated = run.warp.log.truncated && !matches!(run.ending, Ending::Repeats { .. });
            execution.trace = picture.map_or_else(|| Picture::of(&subject.runner(), &run), |picture| *picture);
            (execution.issued, execution.lanes) = (total_issued(subject, &run, &by_pc), subject.interface().lanes);
            if subject.program().is_none() {
                execution.dispatch = dispatch::describe(subject.interface(), &run.warp.data.memory);
            }
            execution.memory = Some(run.warp.data.memory);
            outcome
        }
    };
    add_source_lines(&mut outcome, |_, line| SourceLines::new(&file.text).of(line));
    let status = outcome.status();
    case.checked.push(Checked::new(subject.ok(), outcome, String::new()));
    execution.results.cases.push(case);
    args.output.deliver(&execution, status)
}
