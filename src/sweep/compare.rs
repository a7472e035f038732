//! One compilation: what the compiler made of a file, and how that compares with the baseline's.

use std::sync::Arc;

use super::{Commands, Found, Sweep};
use crate::check::Outcome;
use crate::error::Error;
use crate::format::{self, Format, text_of};
use crate::kernel::{Kernel, Name, Verdict};
use crate::library::files::{self, Request, Row, compiled_alike, validate_texts};
use crate::outside::{Breakdown, COMPILER, Tool, llvm};
use crate::report::{Alike, Case, Checked, Compilation, File, Skipped, Standing};

/// What a compiler gave.
pub enum Output {
    Code(String),
    Broke(Breakdown),
    /// Nothing that says anything about it, for this reason and with these details.
    Useless(&'static str, String),
}

/// One function's results, or the whole file's.
pub struct Judged {
    /// The two texts that the results speak of.
    pub texts: [Arc<File>; 2],
    pub kernel: Option<Box<Kernel>>,
    pub checked: Vec<Checked>,
}

impl Judged {
    pub fn name(&self) -> &Name {
        &self.checked[0].outcome.kernel
    }

    pub fn failure(&self) -> Option<&Outcome> {
        self.checked.iter().map(|checked| &checked.outcome).find(|outcome| outcome.is_failure())
    }

    fn is_unknown(&self) -> bool {
        self.checked.iter().any(|checked| checked.outcome.verdict == Verdict::Unknown)
    }

    /// A result that is about no one function.
    fn of_file(texts: [Arc<File>; 2], verdict: Verdict, message: String) -> Judged {
        let outcome = Outcome::new(&"(file)".into(), COMPILER, verdict, message);
        Judged { texts, kernel: None, checked: vec![Checked::new(None, outcome, String::new())] }
    }

    pub fn is_of_file(&self) -> bool {
        &*self.checked[0].outcome.machine == COMPILER
    }
}

/// A binary module of SPIR-V goes to the tool as it is, and not as our listing of it.
pub fn output_of_file(tool: &Tool, file: &File) -> Result<Output, Error> {
    if Format::of(&file.text) == Some(Format::Spirv) {
        let bytes = std::fs::read(&file.path).map_err(|cause| Error::at(file.path.as_ref(), cause))?;
        if format::is_spirv(&bytes) {
            return Ok(classify(tool, tool.output(bytes, "spv", false)?));
        }
    }
    output_of(tool, &file.text)
}

pub fn output_of(tool: &Tool, source: &str) -> Result<Output, Error> {
    let extension = Format::of(source).unwrap_or(Format::Llvm).extension();
    Ok(classify(tool, tool.output(source, extension, false)?))
}

fn classify(tool: &Tool, output: Result<String, Breakdown>) -> Output {
    match output {
        Err(breakdown) if breakdown.is_refusal => {
            Output::Useless("the compiler turns down the file or the options", breakdown.message)
        }
        Err(breakdown) => Output::Broke(breakdown),
        Ok(text) => match text_of(text.as_bytes()) {
            Ok(text) if Format::of(&text).is_some() => Output::Code(text),
            Ok(_) if llvm::kind_of(tool) != Some("llc") && tool.only_command().is_some() => {
                Output::Broke(Breakdown::invalid("it is neither LLVM IR, PTX, a kernel nor a listing"))
            }
            other => Output::Useless("its output is in no format that we read", other.err().unwrap_or_default()),
        },
    }
}

/// The option of `llc` or `opt` that gives floats more freedom than the IR does.
fn float_option(tool: &Tool) -> Option<String> {
    let is_one =
        |word: &String| word.starts_with('-') && ["-fp-", "-nvptx-prec-"].iter().any(|part| word.contains(part));
    tool.stages().into_iter().flat_map(|stage| stage.words).find(|word| is_one(word) && !word.ends_with("=off"))
}

/// We read these in full, and a listing only as far as we know its vendor's syntax.
fn is_source_language(text: &str) -> bool {
    !matches!(Format::of(text), Some(Format::Amdgcn | Format::Sass))
}

/// The results for each function. Text that the compiler takes or writes and that we cannot read is our shortcoming.
pub fn judge(tool: &Tool, texts: [Arc<File>; 2], request: &Request) -> Result<Vec<Judged>, Error> {
    let rows = match validate_texts([&texts[0].text, &texts[1].text], request) {
        Ok(rows) => rows,
        Err(files::Error::Unusable(why)) => return Err(Error(format!("{}: {why}", texts[0].path))),
        Err(files::Error::Source(error)) if llvm::tool_named(tool.command().program()).is_none() => {
            return Err(Error(format!("{}:{error}", texts[0].path)));
        }
        Err(unread) => {
            let (side, error) = match unread {
                files::Error::Output(error)
                    if is_source_language(&texts[1].text) && llvm::is_surely_invalid(tool, &texts[1].text)? =>
                {
                    let breakdown = Breakdown::invalid(&format!("line {}: {}", error.line, error.message));
                    return Ok(vec![Judged::of_file(texts, Verdict::Fault, breakdown.message)]);
                }
                files::Error::Output(error) => ("output", error),
                files::Error::Source(error) => ("input", error),
                other => return Err(Error(other.to_string())),
            };
            let message = format!("the compiler's {side} cannot be read: line {}: {}", error.line, error.message);
            return Ok(vec![Judged::of_file(texts, Verdict::Unknown, message)]);
        }
    };
    let has_floats = ["float", "double", "half"].iter().any(|name| texts[0].text.contains(name));
    let excuse = if has_floats { float_option(tool) } else { None };
    let judged = |Row { kernel, checked, .. }| {
        let mut all = Vec::new();
        for crate::check::Checked { subject, mut outcome, .. } in checked {
            if let (Some(option), Verdict::Mismatch) = (&excuse, outcome.verdict) {
                outcome = outcome.doubted(format!("the results differ, but `{option}` may allow that"));
            }
            all.push(Checked::new(subject, outcome, String::new()));
        }
        Judged { texts: texts.clone(), kernel: kernel.map(Box::new), checked: all }
    };
    Ok(rows.into_iter().filter(|row| !row.checked.is_empty()).map(judged).collect())
}

/// How a result compares with those of the baseline. Wrong code is new where the baseline gave no code at all.
fn standing(judged: &Judged, baseline: &[Judged]) -> Option<Standing> {
    let old = baseline.iter().find(|old| old.name() == judged.name());
    let baseline_is_blind = baseline.iter().any(Judged::is_of_file);
    let (failed, was_unknown) =
        (old.is_some_and(|old| old.failure().is_some()), old.map_or(baseline_is_blind, Judged::is_unknown));
    match (judged.failure(), judged.is_unknown()) {
        (Some(_), _) if failed => Some(Standing::Known),
        (Some(_), _) => Some(Standing::New),
        (None, true) if was_unknown || failed => Some(Standing::Known),
        (None, true) => Some(Standing::New),
        (None, false) => failed.then_some(Standing::Fixed),
    }
}

impl Sweep<'_> {
    fn results(
        &self,
        tool: &Tool,
        source: &Arc<File>,
        output: Output,
        request: &Request,
    ) -> Result<Vec<Judged>, Error> {
        let texts = |text| [source.clone(), Arc::new(File { path: format!("{} (compiled)", source.path), text })];
        Ok(match output {
            Output::Useless(reason, detail) => {
                vec![Judged::of_file(texts(String::new()), Verdict::Unknown, format!("{reason}: {detail}"))]
            }
            Output::Broke(breakdown) => vec![Judged::of_file(texts(String::new()), Verdict::Fault, breakdown.message)],
            Output::Code(text) => {
                let mut results = judge(tool, texts(text), request)?;
                if self.names_passes {
                    super::passes::blame(tool, source, &mut results, request)?;
                }
                results
            }
        })
    }

    /// Adds to `found` what comes of the `output` of one command, which `line` of the file gives or else the user.
    pub(super) fn compile(
        &self,
        file: &File,
        line: Option<usize>,
        tool: &Tool,
        output: Output,
        found: &mut Found,
    ) -> Result<(), Error> {
        let old_tool = self.baseline.map(|baseline| tool.baseline(baseline)).transpose()?;
        let old = old_tool.map(|tool| output_of_file(&tool, file).map(|output| (tool, output))).transpose()?;
        let old_has_code = matches!(old, Some((_, Output::Code(_))));
        if let Output::Useless(reason, detail) = &output
            && !old_has_code
        {
            // One of LLVM's tests may well be malformed on purpose.
            if let (None, Err(error)) = (line, format::File::parse(&file.text, Default::default())) {
                return Err(Error(format!("{}:{error}", file.path)));
            }
            found.skipped.push(Skipped { path: file.path.clone(), line, reason, detail: Some(detail.clone()) });
            return Ok(());
        }
        found.compilations += 1;
        let compilation = Arc::new(Compilation { path: file.path.clone(), command: tool.spelt() });
        let source = Arc::new(File { path: file.path.clone(), text: file.text.clone() });
        let Some((old_tool, old_output)) = old else {
            let results = self.results(tool, &source, output, &self.request)?;
            self.add(results, &compilation, tool, found);
            return Ok(());
        };

        let mut alike = Vec::new();
        if let (Output::Code(new), Output::Code(old)) = (&output, &old_output) {
            alike = compiled_alike(&file.text, [new, old], &self.request);
            if !alike.is_empty() {
                found.alike.push(Alike { compilation: compilation.clone(), kernels: alike.clone() });
            }
            if new == old {
                return Ok(());
            }
        }
        let request = Request { except: &alike, ..self.request };
        let mut results = self.results(tool, &source, output, &request)?;
        let olds = self.results(&old_tool, &source, old_output, &Request { keeps_code: false, ..request })?;
        let old_broke = olds.iter().any(|judged| judged.is_of_file() && judged.failure().is_some());
        if results.iter().all(|judged| judged.failure().is_none()) && old_broke {
            let message = format!("it compiles, where in the baseline {}", olds[0].checked[0].outcome.message);
            results.push(Judged::of_file([source.clone(), source], Verdict::Ok, message));
        }
        for judged in &mut results {
            let standing = standing(judged, &olds);
            judged.checked.iter_mut().for_each(|checked| checked.standing = standing);
        }
        self.add(results, &compilation, tool, found);
        Ok(())
    }

    fn replay(&self, path: &str, tool: &Tool, judged: &Judged) -> String {
        let mut words: Vec<String> = vec!["warpcheck".into(), "validate".into(), path.into()];
        match (&self.commands, tool.only_command()) {
            (Commands::Lit(Some(folder)), None) => {
                words.extend(["--lit".into(), "--bin".into(), folder.to_string_lossy().into_owned()]);
            }
            (Commands::Lit(None), None) => words.push("--lit".into()),
            _ => words.extend(["--pass".into(), tool.spelt()]),
        }
        if self.request.kernel.is_none() && !judged.is_of_file() {
            words.extend(["--kernel".into(), judged.name().to_string()]);
        }
        shlex::try_join(words.iter().chain(&self.flags).map(String::as_str)).unwrap_or_default()
    }

    /// Only a failure keeps its texts and its code, so that memory stays small.
    fn add(&self, results: Vec<Judged>, compilation: &Arc<Compilation>, tool: &Tool, found: &mut Found) {
        let no_text = Arc::new(File { path: compilation.path.clone(), text: String::new() });
        for mut judged in results {
            let replay = self.replay(&compilation.path, tool, &judged);
            let is_kept = judged.failure().is_some();
            for checked in &mut judged.checked {
                checked.replay.clone_from(&replay);
                if !is_kept {
                    (checked.subject, checked.outcome.witness, checked.outcome.picture) = (None, None, None);
                }
            }
            judged.checked.shrink_to_fit();
            let [before, after] = if is_kept { judged.texts } else { [no_text.clone(), no_text.clone()] };
            found.cases.push(Case {
                before,
                after: Some(after),
                compilation: Some(compilation.clone()),
                kernel: if is_kept { judged.kernel } else { None },
                schedule: self.request.settings.schedule.clone(),
                checked: judged.checked,
            });
        }
    }
}
