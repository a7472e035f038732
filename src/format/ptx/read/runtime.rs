//! Calls to the functions of CUDA's runtime, which a module only declares.

use super::lifter::{Lifted, Lifter, Reading, Symbol, lacking, unknown};
use crate::kernel::Operand::Imm;
use crate::lift::Printer;

pub fn call(p: &mut Lifter, name: &str, results: &[Symbol], arguments: &[Symbol]) -> Lifted {
    use Symbol::Parameter;
    match (name, results, arguments, p.reading) {
        ("__assertfail", [], ..) => p.code.promise(Imm(0), "an assertion fails"),
        (
            "vprintf",
            [Parameter(count)],
            [Parameter(format), Parameter(values)],
            Reading::Alone | Reading::Source | Reading::Output,
        ) => {
            let printer = Printer::of(p.interface).map_err(lacking)?;
            if printer.may_print_pointers() {
                p.effects.excuse = Some(Printer::EXCUSE);
            }
            count.write(p, 0, 4, printer.print(p, format.read(p, 0, 8)?, values.read(p, 0, 8)?))?;
        }
        _ => return unknown(format!("to `{name}`, which is only declared,")),
    }
    Ok(())
}
