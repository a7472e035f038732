//! The commands, and their help.

use clap::{Parser, Subcommand};

use super::{check, fuzz, lower, run, shrink};

/// Checks GPU (SIMT) control flow without a GPU.
#[derive(Parser)]
#[command(
    name = "warpcheck",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  warpcheck check k.cu --threads 256        Does this kernel race, hang or misuse a barrier?
  warpcheck validate before.ll after.ll     Did the pass keep the meaning?
  warpcheck fuzz --time 60s                 Random kernels on every default machine
  warpcheck fuzz --inject drop-break        Watch the checker catch a broken lowering

Exit status: 0 holds, 1 finding, 2 bad usage or input, 3 unknown."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Look for races, hangs and wrong results in CUDA, HIP, LLVM IR, PTX or a listing
    #[command(after_help = "Examples:
  warpcheck check k.cu --threads 256 --arch sm_86 -- -I include
  warpcheck check build/compile_commands.json --sarif warpcheck.sarif
  warpcheck check kernels --baseline known.json
  warpcheck check lock.simt --machine hanoi --lanes 4 --html lock.html")]
    Check(check::CheckArgs),
    /// Check that a compiler's output refines its input
    #[command(after_help = "Examples:
  warpcheck validate before.ll after.ll
  warpcheck validate old.s new.s
  warpcheck validate --pass 'opt -S -passes=simplifycfg {in} -o {out}' tests
  warpcheck validate --lit llvm/test/CodeGen/AMDGPU --bin patched/bin --baseline main/bin
  warpcheck lower k.simt --to hanoi | warpcheck validate k.simt -")]
    Validate(check::ValidateArgs),
    /// Generate kernels, check them, and shrink and save what fails
    #[command(after_help = "Examples:
  warpcheck fuzz --count 100000 --blocks 40
  warpcheck fuzz --time 8h --shard 3/16 --out night/3
  warpcheck fuzz --resume --out night/3")]
    Fuzz(fuzz::FuzzArgs),
    /// Only generate kernels
    #[command(after_help = "Example:
  warpcheck gen --family irreducible --count 20 --out kernels")]
    Gen(fuzz::GenArgs),
    /// Execute a kernel or a program once, and show its trace
    #[command(after_help = "Example:
  warpcheck run lock.simt --machine hanoi --lanes 4")]
    Run(run::RunArgs),
    /// Print a kernel as a machine's program, or in another language
    #[command(after_help = "Examples:
  warpcheck lower k.simt --to hanoi --bx 2 --reconverge early
  warpcheck lower k.simt --to dot")]
    Lower(lower::LowerArgs),
    /// Reduce a failing kernel, keeping its verdict
    #[command(after_help = "Examples:
  warpcheck shrink big.simt --machine stack --out small.simt
  warpcheck shrink big.ll --pass 'llc -mcpu=gfx900 {in} -o {out}' > small.ll")]
    Shrink(shrink::ShrinkArgs),
    /// Merge the shards of a campaign, and show its results
    #[command(after_help = "Example:
  warpcheck report night/* --html night.html")]
    Report(fuzz::ReportArgs),
    /// Print a completion script for a shell
    #[command(after_help = "Example:
  source <(warpcheck completions bash)")]
    Completions { shell: clap_complete::Shell },
}
