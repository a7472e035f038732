//! The `warpcheck` command. docs/commands.md is its manual.

mod check;
mod command;
mod compile;
mod dispatch;
mod flags;
mod fuzz;
mod input;
mod interrupt;
mod lower;
mod output;
#[cfg(any(test, fuzzing))]
pub mod parsers;
mod plan;
mod reduce;
mod run;
mod search;
mod shrink;
mod solver;
mod sweep;
mod tuning;
mod uniformity;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::error::Error;
use command::{Cli, Command};
use flags::Typed;

/// A check makes and drops the state of a block thousands of times. By default glibc would hand that memory back to the
/// system each time, and faulting it in again takes a sixth of the check.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: these only set two of the allocator's thresholds.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    keep_freed_memory();
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let typed = match matches.subcommand() {
        Some((name, matches)) => Cli::command().find_subcommand(name).map(|command| Typed::of(command, matches)),
        None => None,
    };
    let typed = &typed.unwrap_or_default();
    let status = match cli.command {
        Command::Check(args) => check::check(&args, typed),
        Command::Validate(args) => check::validate(&args, typed),
        Command::Fuzz(args) => fuzz::fuzz(&args, typed),
        Command::Gen(args) => fuzz::generate(&args, typed),
        Command::Report(args) => fuzz::report(&args),
        Command::Run(args) => run::run(&args, typed),
        Command::Lower(args) => lower::lower(&args, typed),
        Command::Shrink(args) => match &args.pass {
            Some(command) => reduce::reduce(&args, command, typed),
            None => shrink::shrink(&args, typed),
        },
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
