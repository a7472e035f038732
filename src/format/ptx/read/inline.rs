//! PTX within another language, whose operands are called `$0`, `$1` and so on.

use super::lex::Lexer;
use super::lifter::{Effects, Lifter, Reading, Scope, Symbol};
use super::statements::block;
use crate::format::reading::Refusal;
use crate::kernel::{Interface, Operand};
use crate::lift::Code;

pub struct Inline {
    /// What each operand holds afterwards.
    pub operands: Vec<Operand>,
    pub effects: Effects,
}

/// Writes the code of `text`. Each of `operands` has its value at the start, and its width. An error is a noun phrase.
pub fn read_inline(
    code: &Code,
    interface: &mut Interface,
    reading: Reading,
    text: &str,
    operands: &[(Operand, u8)],
) -> Result<Inline, String> {
    let statements =
        block(&mut Lexer::new(text), "", 0).map_err(|error| format!("inline PTX where {}", error.message))?;
    let names: Vec<String> = (0..operands.len()).map(|number| format!("${number}")).collect();
    let (mut scope, mut afterwards) = (Scope::default(), Vec::new());
    for (name, &(value, width)) in names.iter().zip(operands) {
        let (symbol, result) = match value {
            Operand::Imm(bits) => (Symbol::Literal(bits), value),
            _ => {
                let register = code.copy_of(value, width);
                (Symbol::Register(register, width), Operand::Reg(register))
            }
        };
        afterwards.push(result);
        scope.symbols.insert(name, symbol);
    }
    let mut lifter = Lifter::new(code, interface, None, reading);
    let read = lifter.block(&statements, scope);
    code.at_start(|| lifter.declared.iter().for_each(|&register| code.assign(register, Operand::Undef, 64)));
    match read {
        Ok(()) => Ok(Inline { operands: afterwards, effects: lifter.effects }),
        Err(Refusal::Malformed(error)) => Err(format!("inline PTX where {}", error.message)),
        Err(Refusal::Unsupported { .. }) => Err("this inline PTX".into()),
    }
}
