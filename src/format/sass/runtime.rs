//! Calls to the functions of CUDA's runtime, which the driver links in. Their addresses come from constant bank 4, and
//! their arguments lie in the registers from R4 on.

use super::decoder::{Decoded, Decoder, Unknown};
use super::statement::{File, Register};
use crate::kernel::Opcode::{Eq, Ne};
use crate::kernel::{Operand, Premise};
use crate::lift::{Build, Printer, opaque};

const PRINT: u64 = 1 << 62;
const FAIL_ASSERTION: u64 = PRINT + 16;
const OTHER: u64 = PRINT + 32;

/// What stands for the address of a symbol that the listing does not define.
pub fn function_address(symbol: &str) -> Option<Operand> {
    match symbol {
        "vprintf" => Some(PRINT.into()),
        "__assertfail" => Some(FAIL_ASSERTION.into()),
        "malloc" | "free" => Some(OTHER.into()),
        _ => None,
    }
}

/// `LEPC` helps to make the return address of such a call, which is not needed here.
pub fn return_address(d: &mut Decoder) -> Decoded {
    let dest = d.dest()?;
    d.statement.fields.clear();
    d.write_pair(dest, Operand::Undef)
}

/// `CALL.ABS` to a register.
pub fn call(d: &mut Decoder) -> Decoded {
    let target = d.pair()?;
    d.stream.require(d.wide(Ne, target, FAIL_ASSERTION), Premise::Promise("an assertion fails".into()));
    let why = "a call through a pointer, or to another function of the runtime than `vprintf`, is not supported";
    d.stream.require(d.wide(Eq, target, PRINT), Premise::Unmodelled(why.into()));
    let register = |number| Register { file: File::Lane, number: Some(number) };
    let count = if d.launch.has_source {
        let printer = Printer::of(&mut d.launch.interface).map_err(|what| Unknown(format!("with {what}")))?;
        let [format, values] = [4, 6].map(|low| d.join(d.read(register(low)), d.read(register(low + 1))));
        printer.print(d, format, values)
    } else {
        opaque(d, 32)
    };
    d.write(register(4), count)
}
