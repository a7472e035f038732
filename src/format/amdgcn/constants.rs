//! Read-only objects, such as lookup tables, and the code that takes their addresses.

use super::builder::Builder;
use super::launch::add_buffer;
use super::listing::{Function, Source, first_word, unquoted};
use super::syntax::{Decoded, Instruction, Range, integer};
use crate::kernel::{Dest, Op, Opcode, Operand, Space, limits};
use crate::lift::Build;
use crate::machine::execmask::SCC;

/// Decodes `s_getpc_b64`, and takes from `rest` the two additions that turn the pc into an object's address.
pub fn address(builder: &mut Builder, function: &Function, pair: &str, rest: &mut &[Source]) -> Decoded<()> {
    let pair = builder.range(pair, 2)?;
    // Each relocation counts from its own literal, which is the second word of its instruction.
    let mut bytes_past_pc = 0;
    let mut target = |half: u16, mnemonic: &str, relocation: &str| {
        while rest.first()?.text.starts_with("s_waitcnt_depctr") {
            rest.split_off_first();
            bytes_past_pc += 4;
        }
        let addition = Instruction::parse(rest.split_off_first()?.text);
        bytes_past_pc += 8;
        let [dest, source, literal] = addition.exactly().ok()?;
        let (symbol, addend) = literal.split_once(relocation)?;
        let is_in_place = dest == source && Range::parse(dest) == Some(pair.part(half, 1));
        let offset = integer(addend.trim_start_matches('+'))?.wrapping_sub(bytes_past_pc - 4);
        (addition.mnemonic == mnemonic && is_in_place).then_some((unquoted(symbol), offset))
    };
    let (low, high) = (target(0, "s_add_u32", "@rel32@lo"), target(1, "s_addc_u32", "@rel32@hi"));
    let low = low.filter(|_| low == high && !pair.is_null());
    let object = low.and_then(|(symbol, offset)| Some((symbol, offset, bytes(function.constants.get(symbol)?)?)));
    let (symbol, offset, bytes) = object.ok_or("`s_getpc_b64` for a call, or for anything but plain read-only data")?;

    let (interface, name) = (&mut builder.program.code.interface, format!("@{symbol}"));
    let buffer = match interface.buffer_named(&name) {
        Some(buffer) => buffer,
        None => add_buffer(interface, &name, Space::Constant, bytes.len() as u64)
            .map_err(|_| format!("the size of `{symbol}`"))?,
    };
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    interface.buffers[buffer].initial = bytes.chunks(4).map(word).collect();
    let pointer = builder.wide(Opcode::Add, Operand::Address(buffer), offset);
    builder.set(pair, pointer);
    builder.push(Op::mov(Dest::Warp(SCC), Operand::Undef));
    Ok(())
}

fn bytes(directives: &[Source]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for directive in directives {
        match first_word(directive.text) {
            (".zero", count) => {
                let length =
                    integer(count)?.checked_add(bytes.len() as u64).filter(|&it| it <= limits::MEMORY_BYTES)?;
                bytes.resize(length as usize, 0);
            }
            (name @ (".ascii" | ".asciz"), text) => {
                unescape(text.strip_prefix('"')?.strip_suffix('"')?, &mut bytes)?;
                bytes.extend((name == ".asciz").then_some(0));
            }
            (name, number) => {
                let power = [".byte", ".short", ".long", ".quad"].iter().position(|known| *known == name)?;
                bytes.extend(&integer(number)?.to_le_bytes()[..1 << power]);
            }
        }
    }
    Some(bytes)
}

fn unescape(text: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let mut rest = text.bytes();
    while let Some(byte) = rest.next() {
        bytes.push(match (byte == b'\\').then(|| rest.next()) {
            None => byte,
            Some(Some(first @ b'0'..=b'3')) => {
                u8::from_str_radix(str::from_utf8(&[first, rest.next()?, rest.next()?]).ok()?, 8).ok()?
            }
            Some(letter) => b"\x08\x0c\n\r\t\"\\"[b"bfnrt\"\\".iter().position(|&known| Some(known) == letter)?],
        });
    }
    Some(())
}
