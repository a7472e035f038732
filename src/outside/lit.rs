//! The `opt` and `llc` commands in the RUN lines of one of LLVM's tests.
//!
//! A test file is not trusted. No shell sees its lines, and no other program is taken from them. A command reads only
//! the test, and its output goes to a file of ours. It runs in a temporary folder, and is left out if any word could
//! name a place outside that, or make the tool load or start something.

use std::path::Path;
use std::time::Duration;

use super::llvm::{program_in, tool_named};
use super::process::Template;
use super::tool::Tool;
use crate::error::Error;

/// Why a RUN line is not run.
pub type Skip = &'static str;

const OTHER_PROGRAM: Skip = "it starts with a program other than opt and llc";
const EXPECTS_FAILURE: Skip = "it expects a failure";
const OTHER_INPUT: Skip = "it does not read the test itself";
const NO_CODE: Skip = "it writes no IR or assembly";
const PARTIAL: Skip = "it starts or stops in the middle of the back end";
const NAMES_PATH: Skip = "it names a path or uses a substitution";
const STARTS_MORE: Skip = "it would load or start another program, or write other files";
const UNCLOSED: Skip = "its quotes are not closed";

/// The words of each command, where one feeds the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pipeline(Vec<Vec<String>>);

pub struct RunLine {
    pub line: usize,
    pub pipeline: Result<Pipeline, Skip>,
    /// There if that has another triple than the line.
    pub as_written: Option<Pipeline>,
}

pub fn run_lines(text: &str) -> Vec<RunLine> {
    let is_expected_to_fail = text.lines().any(|line| directive(line, "XFAIL:").is_some());
    let mut commands: Vec<(usize, String)> = Vec::new();
    let mut goes_on = false;
    for (line, number) in text.lines().zip(1..) {
        let Some(command) = directive(line, "RUN:") else { continue };
        match commands.last_mut() {
            Some((_, start)) if goes_on => *start += command.trim_end_matches('\\'),
            _ => commands.push((number, command.trim_end_matches('\\').into())),
        }
        goes_on = command.ends_with('\\');
    }
    let system = amd_system(text);
    let mut lines = Vec::new();
    for (line, text) in commands {
        let may_fail = is_expected_to_fail || text.contains("|| true");
        let Some(words) = shlex::split(&spaced(&text)) else {
            lines.push(RunLine { line, pipeline: Err(UNCLOSED), as_written: None });
            continue;
        };
        for (position, words) in words.split(|word| word == ";").enumerate() {
            let with_system = pipeline(words, Some(system));
            // After the first, such a command most often looks at an output.
            if position > 0 && with_system == Err(OTHER_PROGRAM) {
                continue;
            }
            let with_system = if may_fail { Err(EXPECTS_FAILURE) } else { with_system };
            let as_written =
                pipeline(words, None).ok().filter(|it| with_system.as_ref().is_ok_and(|other| it != other));
            lines.push(RunLine { line, pipeline: with_system, as_written });
        }
    }
    lines
}

/// The system that an AMD test is compiled for, if it names none. Without one, `llc` says neither which processor its
/// listing is for, nor how a kernel starts. HSA takes no shaders.
fn amd_system(text: &str) -> &'static str {
    let is_shader = |word: &str| {
        word.strip_prefix("amdgpu_").is_some_and(|kind| kind.len() == 2 || kind == "gfx" || kind.starts_with("cs_"))
    };
    let has_shaders = text.lines().any(|line| line.starts_with("define") && line.split_whitespace().any(is_shader));
    if has_shaders { "amdpal" } else { "amdhsa" }
}

fn is_bare_amd_target(option: &str) -> bool {
    let (name, triple) = option.split_once('=').unwrap_or_default();
    let mut parts = triple.split('-');
    matches!(name, "mtriple" | "march")
        && parts.next() == Some("amdgcn")
        && matches!(parts.nth(1), None | Some("" | "unknown"))
}

/// What follows `keyword` in a comment that starts with it.
fn directive<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix(';')?.trim_start_matches([';', ' ', '\t']).strip_prefix(keyword)?.trim_end())
}

/// `command` with spaces around its pipes and redirections, and a `;` wherever another command starts.
fn spaced(command: &str) -> String {
    let command =
        command.replace("2>&1", " ").replace("|&", "|").replace("&>", " >").replace(" 2>", " >").replace(" 1>", " >");
    let (mut spaced, mut quote) = (String::new(), None);
    for c in command.replace(">>", ">").replace("||", ";").chars() {
        match (quote, c) {
            (None, ';' | '&') => spaced += " ; ",
            (None, '|' | '<' | '>') => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
        if matches!(c, '\'' | '"') && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        }
    }
    spaced
}

fn pipeline(words: &[String], system: Option<&str>) -> Result<Pipeline, Skip> {
    let mut stages = Vec::new();
    for words in words.split(|word| word == "|") {
        match words.first().map(|program| (program.as_str(), tool_named(program))) {
            Some((_, Some(tool))) => stages.push(stage(tool, words, stages.is_empty(), system)?),
            Some(("not", _)) if stages.is_empty() => return Err(EXPECTS_FAILURE),
            // What comes next only looks at the output, as FileCheck does.
            _ => break,
        }
    }
    if stages.is_empty() { Err(OTHER_PROGRAM) } else { Ok(Pipeline(stages)) }
}

/// One command, with our files for its input and its output.
fn stage(tool: &str, words: &[String], is_first: bool, system: Option<&str>) -> Result<Vec<String>, Skip> {
    let (mut kept, mut reads_test) = (vec![words[0].clone()], false);
    let has_system =
        words.iter().any(|word| word.contains("-mtriple") && !is_bare_amd_target(word.trim_start_matches('-')));
    let triple = match system {
        Some(system) if tool == "llc" && !has_system => Some(format!("-mtriple=amdgcn-amd-{system}")),
        _ => None,
    };
    let mut rest = words[1..].iter().map(String::as_str);
    while let Some(word) = rest.next() {
        let option = word.trim_start_matches('-');
        match word {
            "%s" => reads_test = true,
            "<" if rest.next() == Some("%s") => reads_test = true,
            "<" => return Err(OTHER_INPUT),
            ">" | "-o" | "--o" => _ = rest.next(),
            "-" | "-S" | "--S" => {}
            _ if word.starts_with('-') && option.starts_with("o=") => {}
            _ if word.starts_with('%') => return Err(OTHER_INPUT),
            _ if is_bare_amd_target(option) && triple.is_some() => kept.extend(triple.clone()),
            _ => kept.push(harmless(word, option)?.into()),
        }
    }
    if reads_test != is_first {
        return Err(OTHER_INPUT);
    }
    let ours: &[&str] = if tool == "opt" { &["-S", "{in}", "-o", "{out}"] } else { &["{in}", "-o", "{out}"] };
    kept.extend(ours.iter().map(|&word| word.into()));
    Ok(kept)
}

/// `word`, unless it has to keep its line from running. `option` is the same without its dashes.
fn harmless<'a>(word: &'a str, option: &str) -> Result<&'a str, Skip> {
    let starts = |starts: &[&str]| starts.iter().any(|start| option.starts_with(start));
    // A file of more options, plugins, viewers and diff tools, and passes that take a file's name from the IR.
    let starts_more = word.starts_with('@')
        || matches!(option.split('=').next(), Some("load" | "load-pass-plugin"))
        || starts(&["exec-on", "print-changed", "test-changed"])
        || ["view-", "dot-", "gcov"].iter().any(|part| word.contains(part));
    if starts_more {
        Err(STARTS_MORE)
    } else if word.contains(['/', '%', '~', '$', '`', '{']) || word.contains("..") {
        Err(NAMES_PATH)
    } else if starts(&["disable-output", "filetype=null", "filetype=obj"]) || matches!(word, "null" | "obj") {
        Err(NO_CODE)
    } else if starts(&["stop-after", "stop-before", "start-after", "start-before", "run-pass"]) {
        Err(PARTIAL)
    } else {
        Ok(word)
    }
}

impl Pipeline {
    /// With the programs in `folder`, or else those on the `PATH`.
    pub fn tool(&self, folder: Option<&Path>, timeout: Duration) -> Result<Tool, Error> {
        let template = |words: &Vec<String>| -> Result<Template, Error> {
            let mut words = words.clone();
            if let Some(folder) = folder {
                words[0] = program_in(folder, &words[0])?;
            }
            Ok(Template { words, stays_in_folder: true })
        };
        let mut tool = Tool::new(template(&self.0[0])?, timeout);
        for words in &self.0[1..] {
            tool = tool.feeding(template(words)?);
        }
        Ok(tool)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<String, Skip> {
        let Pipeline(stages) = run_lines(line).pop().unwrap().pipeline?;
        Ok(stages.iter().map(|words| words.join(" ")).collect::<Vec<_>>().join(" | "))
    }

    #[test]
    fn only_the_compilers_are_kept_and_they_write_our_files() {
        for (line, kept) in [
            ("; RUN: llc -mcpu=gfx900 <%s|FileCheck %s", "llc -mcpu=gfx900 {in} -o {out}"),
            (";RUN: opt-22 -passes='a<b>,c' %s -o /etc/x 2>&1 && rm -r /", "opt-22 -passes=a<b>,c -S {in} -o {out}"),
            ("; RUN: llc -march=amdgcn %s", "llc -mtriple=amdgcn-amd-amdhsa {in} -o {out}"),
            ("; RUN: llc -mtriple=amdgcn-- %s\ndefine amdgpu_ps void", "llc -mtriple=amdgcn-amd-amdpal {in} -o {out}"),
            ("; RUN: llc -mtriple=amdgcn--mesa3d %s", "llc -mtriple=amdgcn--mesa3d {in} -o {out}"),
            ("; RUN: opt %s | FileCheck %s && llc %s 1>%t", "llc {in} -o {out}"),
            ("; RUN: llc %s --o=../x 2>%t.err; touch y", "llc {in} -o {out}"),
            ("; RUN: opt -O2 < %s \\\n; RUN:  | llc -o - > %t", "opt -O2 -S {in} -o {out} | llc {in} -o {out}"),
            ("; RUN: opt -passes=load-store-vectorizer %s", "opt -passes=load-store-vectorizer -S {in} -o {out}"),
        ] {
            assert_eq!(read(line).as_deref(), Ok(kept));
        }
    }

    #[test]
    fn a_line_that_could_do_more_than_compile_is_skipped() {
        for (command, why) in [
            ("touch x", OTHER_PROGRAM),
            ("/tmp/opt %s", OTHER_PROGRAM),
            ("opt-x %s", OTHER_PROGRAM),
            ("sed s/a/b/ %s | llc", OTHER_PROGRAM),
            ("not llc %s", EXPECTS_FAILURE),
            ("llc %s\n; XFAIL: *", EXPECTS_FAILURE),
            ("llc %s 2> %t.err || true", EXPECTS_FAILURE),
            ("llc %t.ll", OTHER_INPUT),
            ("llc < other.ll", OTHER_INPUT),
            ("llc %s -filetype=obj", NO_CODE),
            ("llc %s -stop-after=amdgpu-isel", PARTIAL),
            ("opt %s -pass-remarks-output=/tmp/x", NAMES_PATH),
            ("opt %s -ir-dump-directory ..", NAMES_PATH),
            ("opt %s -info-output-file={out}.x", NAMES_PATH),
            ("opt %s --load-pass-plugin libx.so", STARTS_MORE),
            ("opt %s -exec-on-ir-change=touch", STARTS_MORE),
            ("opt %s -passes=view-cfg", STARTS_MORE),
            ("opt %s @more", STARTS_MORE),
            ("opt %s 'x", UNCLOSED),
        ] {
            assert_eq!(read(&format!("; RUN: {command}")), Err(why), "{command}");
        }
    }
}
