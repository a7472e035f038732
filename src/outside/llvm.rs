//! What only LLVM's tools can do: name their passes, stop after some, and show the IR between them.

use std::path::{Path, PathBuf};

use super::breakdown::Breakdown;
use super::process::Template;
use super::tool::Tool;
use crate::error::Error;

/// `opt` or `llc`, if `program` is one of those, with or without a version.
pub fn tool_named(program: &str) -> Option<&'static str> {
    let (stem, version) = program.split_once('-').unwrap_or((program, ""));
    let is_version = version.chars().all(|c| c.is_ascii_digit() || c == '.');
    ["opt", "llc"].into_iter().find(|&tool| tool == stem && is_version)
}

/// `opt` or `llc`, if that is all that `tool` runs.
pub fn kind_of(tool: &Tool) -> Option<&'static str> {
    tool_named(tool.only_command()?.program())
}

/// The whole path of `program` in `folder`. A build's `opt` stands for `opt-22`.
pub fn program_in(folder: &Path, program: &str) -> Result<String, Error> {
    let names = tool_named(program).into_iter().chain([program]);
    let found = names.map(|name| folder.join(name)).find(|path| path.is_file());
    let found = found.ok_or_else(|| Error::at(folder, format!("this folder has no `{program}`")))?;
    Ok(std::path::absolute(&found).map_err(|cause| Error::at(&found, cause))?.to_string_lossy().into_owned())
}

/// The program `name`, such as `llvm-dis`, of the build that `tool` belongs to.
pub fn beside(tool: &Tool, name: &str) -> Option<PathBuf> {
    let command = tool.command();
    let path = which::which(&command.words[0]).ok()?;
    let version = command.program().rsplit_once('-').map(|(_, version)| format!("{name}-{version}"));
    // Debian's `opt-22` is a link into a folder that has the whole build.
    let in_build = path.canonicalize().ok().map(|real| real.with_file_name(name));
    let places = version.map(|name| path.with_file_name(name)).into_iter().chain(in_build);
    places.chain([path.with_file_name(name)]).find(|place| place.is_file())
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b")
}

/// The text of `bitcode`, or why there is none.
pub fn disassemble(tool: &Tool, bitcode: &[u8]) -> Result<String, String> {
    let missing = || format!("it is LLVM bitcode, and no llvm-dis lies beside `{}`", tool.command().words[0]);
    let program = beside(tool, "llvm-dis").ok_or_else(missing)?;
    let command = Template::new([&*program.to_string_lossy(), "{in}", "-o", "{out}"]);
    let finished = command.run(bitcode, "bc", tool.timeout, false).map_err(|error| error.0)?;
    match finished.output {
        Ok(text) => Ok(String::from_utf8_lossy(&text).into_owned()),
        Err(failure) => Err(format!("llvm-dis {failure}: {}", finished.log.lines().next().unwrap_or_default())),
    }
}

/// Whether a compiler is to blame for an `output` that we cannot read. LLVM may know syntax that we do not, so its own
/// `opt` is asked about IR, and `llc` is trusted.
pub fn is_surely_invalid(tool: &Tool, output: &str) -> Result<bool, Error> {
    if tool.stages().iter().any(|stage| tool_named(stage.program()) == Some("llc")) {
        return Ok(false);
    }
    let (Some(opt), Some(_)) = (beside(tool, "opt"), kind_of(tool)) else {
        return Ok(tool.only_command().is_some());
    };
    let command = Template::new([&*opt.to_string_lossy(), "-S", "{in}"]);
    Ok(command.run(output.as_bytes(), "ll", tool.timeout, false)?.output.is_err())
}

/// The first pass of `opt` or `llc` with which the output `fails`, which it does with all passes. Only optional
/// passes can be left out, so `None` means that a required one is to blame.
pub fn bisect(
    tool: &Tool,
    source: &str,
    fails: impl Fn(Result<String, Breakdown>) -> bool,
) -> Result<Option<String>, Error> {
    let up_to = |limit: i64| tool.with_options(&[&format!("-opt-bisect-limit={limit}")]);
    let name = |line: &str| {
        Some(line.strip_prefix("BISECT: running pass (")?.split_once(") ")?.1.split(" on ").next()?.to_string())
    };
    let fails_with = |count: usize| up_to(count as i64).output(source, "ll", false).map(&fails);
    if fails_with(0)? {
        return Ok(None);
    }
    let passes: Vec<String> = up_to(-1).run(source.as_bytes(), "ll", false)?.log.lines().filter_map(name).collect();
    if passes.is_empty() {
        return Ok(None);
    }
    let (mut good, mut bad) = (0, passes.len());
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        if fails_with(middle)? {
            bad = middle;
        } else {
            good = middle;
        }
    }
    Ok(Some(passes[good].clone()))
}

/// The IR that `llc` puts at the head of its output when it is stopped early.
pub fn module_in_mir(mir: &str) -> Option<String> {
    let (module, _) = mir.strip_prefix("--- |\n")?.split_once("\n...")?;
    Some(module.into())
}

/// The module as one pass left it.
pub struct Stage {
    pub pass: String,
    /// What the pass ran on, in LLVM's words: a function's name, a loop, or the module.
    pub unit: String,
    pub module: String,
}

/// The IR after each pass that changed it, or why that cannot be had. `llc` goes as far as instruction selection.
pub fn stages(tool: &Tool, source: &str, function: Option<&str>) -> Result<Result<Vec<Stage>, String>, Error> {
    let filter = function.map(|name| format!("-filter-print-funcs={name}"));
    // Passes that are given as options of their own run in the old pass manager.
    let is_new = |word: &String| {
        ["-passes", "-p=", "-O"].iter().any(|start| word.replace("--", "-").starts_with(start)) || word == "-p"
    };
    let mut options = match kind_of(tool) {
        Some("opt") if !tool.command().words.iter().any(is_new) => vec!["-print-module-scope", "-print-after-all"],
        Some("opt") => vec!["-print-module-scope", "-print-changed=quiet"],
        Some(_) => vec!["-print-module-scope", "-print-after-all", "-stop-before=finalize-isel"],
        None => return Ok(Err("only a single `opt` or `llc` shows its passes".into())),
    };
    options.extend(filter.as_deref());
    let finished = tool.with_options(&options).run(source.as_bytes(), "ll", false)?;
    if let Err(failure) = finished.output {
        return Ok(Err(format!("asked for the IR after each pass, the compiler {failure}")));
    }
    Ok(Ok(stages_in(&finished.log)))
}

fn stages_in(log: &str) -> Vec<Stage> {
    let ir_part = log.split("# *** IR Dump After ").next().unwrap_or_default();
    let mut stages: Vec<Stage> = Vec::new();
    for dump in ir_part.split("*** IR Dump After ").skip(1) {
        let (Some((title, _)), Some(start)) = (dump.split_once(" ***"), dump.find("; ModuleID")) else { continue };
        let (pass, unit) = title.split_once(" on ").unwrap_or((title, ""));
        // A note that a function was deleted comes between two dumps.
        let module = dump[start..].split("\n*** IR ").next().unwrap_or_default().trim_end().trim_end_matches(';');
        if stages.last().is_none_or(|last| last.module != module) {
            stages.push(Stage { pass: pass.into(), unit: unit.into(), module: module.into() });
        }
    }
    stages
}
