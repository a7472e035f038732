//! Calls to the functions of CUDA's runtime, which a module only declares.

use super::lifter::{Lifted, Lifter, Reading, Symbol, lacking, unknown};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Buffer, LaunchValue, Space};
use crate::lift::{self, Build, Effect, Printer};

/// Each thread allocates from a part of the heap that has this many bytes.
const BYTES_OF_A_THREAD: u64 = 1 << 24;

/// Memory that no other call has given. Nothing is given twice, and the ends of an allocation are not checked.
fn allocate(p: &mut Lifter, bytes: Operand) -> Lifted<Operand> {
    let heap = lift::own_buffer(p.interface, Buffer::guessed("heap", Space::Input)).map_err(lacking)?;
    let thread = p.interface.launch_operand(LaunchValue::ThreadNumber);
    let used = *p.allocated.get_or_insert_with(|| p.code.variable());
    let start = p.wide(Add, p.wide(Mul, thread, BYTES_OF_A_THREAD), used);
    p.stay_within(p.wide(Ltu, bytes, p.wide(Sub, Imm(BYTES_OF_A_THREAD), used)), "a thread allocates over 16 MB");
    p.code.assign(used, p.word(And, p.word(Add, p.word(Add, used.into(), bytes), 15), !15), 32);
    Ok(p.wide(Add, Operand::Address(heap), start))
}

pub fn call(p: &mut Lifter, name: &str, results: &[Symbol], arguments: &[Symbol]) -> Lifted {
    use Symbol::Parameter;
    match (name, results, arguments, p.reading) {
        ("__assertfail", [], ..) => p.code.promise(Imm(0), "an assertion fails"),
        // What is printed is part of the result only in a comparison.
        ("vprintf", [Parameter(count)], _, Reading::Alone) => count.write(p, 0, 4, p.opaque(32)?)?,
        ("vprintf", [Parameter(count)], [Parameter(format), Parameter(values)], Reading::Source | Reading::Output) => {
            let printer = Printer::of(p.interface).map_err(lacking)?;
            if printer.may_print_pointers() {
                p.effects.excuse = Some(Printer::EXCUSE);
            }
            count.write(p, 0, 4, printer.print(p, format.read(p, 0, 8)?, values.read(p, 0, 8)?))?;
        }
        ("malloc", [Parameter(pointer)], [Parameter(bytes)], Reading::Alone) => {
            let allocation = allocate(p, bytes.read(p, 0, 8)?)?;
            pointer.write(p, 0, 8, allocation)?;
        }
        ("free", [], [_], Reading::Alone) => {}
        _ => return unknown(format!("to `{name}`, which is only declared,")),
    }
    Ok(())
}
