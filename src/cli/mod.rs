//! The `warpcheck` command. docs/commands.md is its manual.

mod args;
mod check;
mod fuzz;
mod input;
mod ir;
mod lower;
mod output;
#[cfg(any(test, fuzzing))]
pub mod parsers;
mod run;
mod search;
mod shrink;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::campaign::Error;
use args::{Cli, Command};

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let flags = args::flags_to_replay(&matches);
    let status = match cli.command {
        Command::Check(args) => check::check(&args, &flags),
        Command::Validate(args) => check::validate(&args, &flags),
        Command::Fuzz(args) => fuzz::fuzz(args),
        Command::Gen(args) => fuzz::generate(&args),
        Command::Report(args) => fuzz::report(&args),
        Command::Run(args) => run::run(&args),
        Command::Lower(args) => lower::lower(&args),
        Command::Shrink(args) => shrink::shrink(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "warpcheck", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| 0)
        }
    };
    ExitCode::from(status.unwrap_or_else(|Error(message)| {
        output::complain(&message);
        if matches.subcommand().is_some_and(|(_, matches)| matches!(matches.try_get_one("json"), Ok(Some(true)))) {
            _ = output::print(&crate::report::json::document(serde_json::json!({ "errors": [message] })));
        }
        2
    }))
}
