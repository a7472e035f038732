mod against_llvm;
mod instructions;
mod reading;

use super::Listing;
use crate::kernel::{BufferId, Interface, Verdict};
use crate::machine::execmask::{Execmask, Instr};
use crate::machine::{Execution, Loaded, Program, run};
use crate::warp::{Ending, Warp};

fn execute(program: Program<Instr>) -> (Ending, Warp) {
    let executable = Loaded::<Execmask>::boxed(program);
    let mut warp = executable.code().warp(&executable.code().interface);
    let mut execution = executable.start(&mut warp);
    (run(&mut *execution, &mut warp, 100_000, |_, _, _: &dyn Execution, _: &Warp| {}), warp)
}

/// A kernel around `code`, which starts with its one buffer in s[30:31] and leaves its result in v1.
fn listing(processor: &str, code: &str) -> String {
    format!(
        r#".amdgcn_target "amdgcn-amd-amdhsa--{processor}"
k:
  s_load_dwordx2 s[30:31], s[0:1], 0x0
  {code}
  v_lshlrev_b32_e32 v0, 2, v0
  global_store_dword v0, v1, s[30:31]
  s_endpgm
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_group_segment_fixed_size 1024
  .amdhsa_private_segment_fixed_size 16
  .amdhsa_float_denorm_mode_32 3
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.kernels:
  - .args:
      - .name: out
        .offset: 0
        .size: 8
        .value_kind: global_buffer
    .name: k
.end_amdgpu_metadata
"#
    )
}

fn program(listing: &str, lanes: u32) -> Result<Program<Instr>, String> {
    let listing = Listing::parse(listing).map_err(|error| error.to_string())?;
    let mut program = listing.decode(0, None).map_err(|why| why.0)?;
    program.code.interface.lanes = lanes;
    Ok(program)
}

/// What `code` leaves in v1 of each lane, or why it does not.
fn results(processor: &str, lanes: u32, code: &str) -> Result<Vec<u64>, String> {
    results_of(&listing(processor, code), lanes)
}

fn with_setting(listing: &str, setting: &str) -> String {
    listing.replace(".end_amdhsa_kernel", &format!(".amdhsa_{setting}\n.end_amdhsa_kernel"))
}

fn results_of(listing: &str, lanes: u32) -> Result<Vec<u64>, String> {
    match execute(program(listing, lanes)?) {
        (Ending::Finished, warp) => {
            Ok(warp.data.memory.words(BufferId::new(0)).take(lanes as usize).map(|word| word.bits).collect())
        }
        (Ending::Trapped(trap), _) => Err(format!("{} at line {}", trap.verdict, trap.line.number().unwrap())),
        (ending, _) => Err(format!("{ending:?}")),
    }
}

/// Why the kernel of `listing` is `unknown`.
fn refusal(listing: &str) -> String {
    match execute(program(listing, 1).unwrap()).0 {
        Ending::Trapped(trap) if trap.verdict == Verdict::Unknown => {
            format!("line {}: {}", trap.line.number().unwrap(), trap.message)
        }
        ending => panic!("{ending:?}"),
    }
}
