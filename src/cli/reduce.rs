//! `shrink --pass`: a small test, made of the user's own file.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::flags::Typed;
use super::interrupt::stop_on_interrupt;
use super::output;
use super::shrink::{ShrinkArgs, nothing_to_shrink};
use super::sweep::COMPILE_TIMEOUT;
use crate::campaign::write_atomically;
use crate::check::{Outcome, Settings, Solving, Target};
use crate::error::Error;
use crate::format::Format;
use crate::library::files::Request;
use crate::outside::{Template, Tool};
use crate::report::json;
use crate::shrink::commented;
use crate::sweep::read_input;
use crate::sweep::reduce::{Goal, Reducer};

const TIME: Duration = Duration::from_secs(100);
/// The second line of a test that we wrote, after its comment mark.
const ORIGIN: &str = "Reduced by warpcheck.";

/// What the test that `llvm-reduce` runs reads from a file. On its command line, `{in}` would be filled in too early.
#[derive(Serialize, Deserialize)]
struct Task {
    command: Vec<String>,
    goal: Goal,
}

pub fn is_our_test(text: &str) -> bool {
    text.lines().nth(1).is_some_and(|second| second.contains(ORIGIN))
}

fn test_file(code: &str, tool: &Tool, outcome: &Outcome) -> String {
    let mark = if Format::of(code) == Some(Format::Ptx) { "//" } else { ";" };
    let mut lines = vec![
        format!("RUN: {}", tool.command().run_line()),
        format!("{ORIGIN} {} in {}: {}", outcome.verdict, outcome.kernel, outcome.message),
    ];
    if outcome.input().is_some() {
        lines.extend(outcome.notes.first().cloned());
    }
    commented(mark, &lines) + code
}

pub fn reduce(args: &ShrinkArgs, command: &str, typed: &Typed) -> Result<u8, Error> {
    let timeout = args.compile_timeout.unwrap_or(COMPILE_TIMEOUT);
    let machines = &args.tuning.machines;
    let named =
        if machines.is_empty() { Vec::new() } else { Target::list(machines)?.into_iter().map(Target::name).collect() };
    typed.refuse_other_lowerings(&named, args.tuning.inject)?;
    let settings = &Settings { solving: Solving::usual(), timeout: Some(TIME / 10), ..args.tuning.settings() };
    let kernel = args.kernel.as_deref();
    let request = Request { kernel, except: &[], machines, settings, keeps_code: false, progress: &|_| {} };
    if let Some(path) = &args.meets {
        let saved = std::fs::read(path).map_err(|cause| Error::at(path, cause))?;
        let task: Task = serde_json::from_slice(&saved).map_err(|cause| Error::at(path, cause))?;
        let tool = &Tool::new(Template::new(task.command), timeout);
        return Ok(Reducer { tool, request }.meets(&task.goal, &read_input(&args.file, tool)?.text).is_none().into());
    }

    if let Some(path) = &args.out {
        output::spare(path, [&*args.file], is_our_test)?;
    }
    let tool = &Tool::new(Template::parse(command, "--pass")?, timeout);
    let file = Arc::new(read_input(&args.file, tool)?);
    if !matches!(Format::of(&file.text), Some(Format::Llvm | Format::Ptx)) {
        return Err(Error::at(&args.file, "`shrink --pass` takes LLVM IR or PTX"));
    }
    let reducer = Reducer { tool, request };
    let (goal, first) = match reducer.goal(&file)? {
        Ok(found) => found,
        Err(status) => return nothing_to_shrink(args, &file.path, "the compiler's output shows no failure", status),
    };
    stop_on_interrupt();

    let on_disk = |cause| Error::at(&std::env::temp_dir(), cause);
    let (task, saved) =
        (Task { command: tool.command().words, goal }, tempfile::NamedTempFile::new().map_err(on_disk)?);
    std::fs::write(&saved, json!(task).to_string()).map_err(on_disk)?;
    let mut test = vec![std::env::current_exe().map_err(on_disk)?.to_string_lossy().into_owned(), "shrink".into()];
    test.extend(["--pass=saved".into(), format!("--meets={}", saved.path().display())]);
    test.extend(typed.to_replay(|_| true).into_iter().chain(machines.iter().map(|it| format!("--machine={it}"))));

    let (code, outcome) = reducer.reduce((file.text.clone(), first), &task.goal, &test, args.time.unwrap_or(TIME))?;
    deliver_test(args, &file.text, &code, tool, outcome)
}

/// Writes `code`, which was shrunk from `original`, as a test of `tool`. Gives the exit status of a finding.
pub fn deliver_test(args: &ShrinkArgs, original: &str, code: &str, tool: &Tool, outcome: Outcome) -> Result<u8, Error> {
    let text = test_file(code, tool, &outcome);
    if let Some(path) = &args.out {
        write_atomically(path, &text)?;
    }
    let (before, lines) = (original.lines().count(), text.lines().count());
    if args.json {
        let Outcome { verdict, machine, kernel, .. } = outcome;
        let body = json!({ "verdict": verdict, "machine": machine, "kernel": kernel, "lines": lines, "text": text });
        output::print(&json::document(body))?;
    } else {
        output::tell(&format!(
            "{} in {}, shrunk from {before} lines to {}",
            outcome.verdict,
            outcome.kernel,
            code.lines().count()
        ));
        output::print(if args.out.is_some() { "" } else { &text })?;
    }
    Ok(1)
}
