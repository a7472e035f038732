mod against_ptxas;

use super::*;
use crate::kernel::Kernel;
use crate::machine;
use crate::reference::Reference;
use crate::warp::{Ending, Memory};

fn final_memory(entry: &Entry, source: &Interface, machine: &str) -> Result<Memory, String> {
    let program = entry.load(source, machine).map_err(|unsupported| unsupported.0)?;
    let mut warp = program.code().warp(&program.code().interface);
    let mut execution = program.start(&mut warp);
    match machine::run(&mut *execution, &mut warp, 1_000_000, |_, _, _: &dyn machine::Execution, _: &_| {}) {
        Ending::Finished => Ok(warp.data.memory),
        other => Err(format!("{other:?}")),
    }
}

fn reference_memory(kernel: &Kernel) -> Memory {
    let reference = Reference::new(kernel);
    let mut warp = reference.warp(&kernel.interface);
    assert_eq!(reference.run(&mut warp, 1_000_000).0, Ending::Finished, "{kernel}");
    warp.data.memory
}
