mod against_llvm;

use std::io::Write;
use std::process::{Command, Output, Stdio};

use super::kernels;
use crate::kernel::Interface;
use crate::machine::execmask::Execmask;
use crate::machine::{Execution, Loaded, Program, run};
use crate::warp::{Ending, Warp};

fn execute(program: Program<crate::machine::execmask::Instr>) -> (Ending, Warp) {
    let executable = Loaded::<Execmask>::boxed(program);
    let mut warp = executable.code().warp(&executable.code().interface);
    let mut execution = executable.start(&mut warp);
    (run(&mut *execution, &mut warp, 100_000, |_, _, _: &dyn Execution, _: &Warp| {}), warp)
}

/// Runs `command` on `input`, or says that the test is skipped.
fn tool(command: &str, input: &str) -> Option<Output> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    let words: Vec<&str> = command.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).stdin(Stdio::from(file.reopen().unwrap())).output();
    output.inspect_err(|_| eprintln!("skipped: {} is not installed", words[0])).ok()
}
