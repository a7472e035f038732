//! How the calling conventions spread a value over registers.

use super::builder::Builder;
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Foreign, Part, Passing, low_bits};
use crate::lift::{Bits, Build};

/// The bits of one part that lie in one register.
#[derive(Clone, Copy)]
pub struct Field {
    part: usize,
    /// Where it starts in the part, and where in the register.
    from: u64,
    at: u64,
    width: u8,
}

/// The registers of a value. Two 16-bit elements of a vector share one, and a wide scalar takes two.
pub fn registers_of(parts: &[Part]) -> Vec<Vec<Field>> {
    let mut registers: Vec<Vec<Field>> = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let field = Field { part: index, from: 0, at: 0, width: part.width.min(32) };
        match registers.last_mut() {
            Some(last) if part.width == 16 && part.element.is_some_and(|element| element % 2 == 1) => {
                last.push(Field { at: 16, ..field });
            }
            _ => registers.push(vec![field]),
        }
        if part.width > 32 {
            registers.push(vec![Field { from: 32, width: part.width - 32, ..field }]);
        }
    }
    registers
}

/// Whether a register's bits above its field are the field's sign or zeros. Otherwise they are undefined.
fn extension(passing: &Passing) -> Option<bool> {
    match passing.parts[..] {
        [Part { element: None, width: ..32, .. }] => passing.extends_sign,
        _ => None,
    }
}

/// The register that holds `fields` of a value.
pub fn packed(builder: &Builder, passing: &Passing, fields: &[Field], values: &[Operand]) -> Operand {
    let (mut word, mut filled) = (Imm(0), 0);
    for field in fields {
        let part = passing.parts[field.part];
        let value = values[field.part];
        let value = if part.is_pointer { builder.convert_pointer(value, 64, part.width) } else { value };
        let bits = builder.op(Mov, field.width, [builder.wide(Shr, value, field.from)]);
        if let Some(is_signed) = extension(passing) {
            return builder.field_of(bits, 0, field.width, is_signed);
        }
        word = builder.word(Or, word, builder.word(Shl, bits, field.at));
        filled |= low_bits(field.width) << field.at;
    }
    builder.word(Or, word, builder.word(Andn, Operand::Undef, filled))
}

/// The parts of a value. `next_register` gives each word in turn, and is told the part that starts there.
pub fn unpacked(builder: &Builder, passing: &Passing, mut next_register: impl FnMut(Part) -> Operand) -> Vec<Operand> {
    let mut values = vec![Imm(0); passing.parts.len()];
    for fields in registers_of(&passing.parts) {
        let word = next_register(passing.parts[fields[0].part]);
        for field in fields {
            let mut bits = builder.field_of(word, field.at, field.width, false);
            // Wrong bits of an extension show above the value, where the source has zeros.
            if let Some(is_signed) = extension(passing) {
                let wrong = builder.word(Xor, word, builder.field_of(word, 0, field.width, is_signed));
                bits = builder.word(Or, bits, wrong);
            }
            values[field.part] = builder.wide(Or, values[field.part], builder.wide(Shl, bits, field.from));
        }
    }
    values
}

/// What keeps a parameter or a result from being passed, if anything does.
pub fn obstacle(passing: &Passing) -> Option<&'static str> {
    if passing.copied_bytes.is_some() {
        Some("a `byval` or `byref` argument of a function")
    } else if passing.parts.iter().any(|part| part.element.is_some() && !matches!(part.width, 1 | 8 | 16 | 32 | 64)) {
        Some("a vector of elements of an odd width, passed in registers,")
    } else {
        None
    }
}

/// Whether a call to `callee` has all of its arguments and its result in vector registers. The last holds ids.
pub fn fits_registers(callee: &Foreign) -> bool {
    let count = |passing: &Passing| registers_of(&passing.parts).len();
    callee.parameters.iter().chain([&callee.result]).all(|it| obstacle(it).is_none() && !it.is_in_scalar_registers)
        && callee.parameters.iter().map(count).sum::<usize>() < 32
        && count(&callee.result) <= 32
}
