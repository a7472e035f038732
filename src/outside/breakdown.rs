//! How a compiler failed to give any code.

use super::process::Failure;

/// What stands in the place of a machine when the compiler gave no code.
pub const COMPILER: &str = "compiler";
/// The signature of a compiler that passes the time limit.
pub const HANGS: &str = "hangs";

#[derive(Clone, Debug)]
pub struct Breakdown {
    /// The same for breakdowns that look alike.
    pub signature: String,
    pub message: String,
    /// Whether one of LLVM's tools turned down its options or its input, and so never began to compile.
    pub is_refusal: bool,
    /// Whether the compiler itself saw nothing wrong.
    pub is_invalid_output: bool,
    /// The function that one of LLVM's tools says that it was working on.
    pub function: Option<String>,
}

/// The line of a compiler's complaint that says most: the error itself, or else the pass that crashed.
fn gist(log: &str) -> &str {
    let is_noise =
        |line: &&str| ["PLEASE submit", "Stack dump", "0.\t", "BISECT"].iter().any(|start| line.starts_with(start));
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty() && !line.contains("warning:"));
    let first = lines.next().filter(|line| !is_noise(line));
    let pass = || {
        log.lines().rfind(|line| line.contains("Running pass")).map(|line| line.split(" on ").next().unwrap_or(line))
    };
    let line = first.or_else(|| pass()?.split_once('\t').map(|(_, pass)| pass)).unwrap_or("");
    line.char_indices().nth(200).map_or(line, |(end, _)| &line[..end])
}

/// `text` without what differs from kernel to kernel: numbers, and the names of values.
fn generalized(text: &str) -> String {
    let is_particular = |word: &&str| word.contains(['%', '@']) || word.contains(|c: char| c.is_ascii_digit());
    text.split_whitespace().filter(|word| !is_particular(word)).take(16).collect::<Vec<_>>().join(" ")
}

/// `opt` and `llc` put their own name before a complaint about their input. A back end's errors come without it.
fn is_refusal(said: &str) -> bool {
    let speaker = said.split_once(": ").and_then(|(path, _)| path.rsplit('/').next());
    speaker.is_some_and(|speaker| super::llvm::tool_named(speaker).is_some())
        || said.starts_with("The `opt -passname` syntax")
        || said.starts_with("Cannot specify")
}

fn function_in(log: &str) -> Option<String> {
    let (_, rest) = log.rsplit_once(" on function ")?;
    Some(rest.trim_start_matches(['\'', '"', '@']).split(['\'', '"', '.']).next()?.into())
}

impl Breakdown {
    pub(super) fn new(failure: &Failure, log: &str) -> Breakdown {
        let is_hang = matches!(failure, Failure::Hung(_));
        let said = if is_hang || *failure == Failure::Flooded { "" } else { gist(log) };
        let what = if is_hang { HANGS.into() } else { failure.to_string() };
        let colon = if said.is_empty() { "" } else { ": " };
        Breakdown {
            signature: format!("{what}{colon}{}", generalized(said)),
            message: format!("the compiler {failure}{colon}{said}"),
            is_refusal: matches!(failure, Failure::Failed(status) if status.code() == Some(1)) && is_refusal(said),
            is_invalid_output: false,
            function: function_in(log),
        }
    }

    pub fn invalid(why: &str) -> Breakdown {
        let signature =
            format!("invalid output: {}", generalized(why.split('`').step_by(2).collect::<String>().as_str()));
        Breakdown {
            signature,
            message: format!("the compiler's output is invalid: {why}"),
            is_refusal: false,
            is_invalid_output: true,
            function: None,
        }
    }
}
