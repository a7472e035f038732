//! CUDA's `vprintf`: each thread keeps a hash of all that it has printed.
//!
//! Only the format says which bytes of the arguments count. It is not known before the run, so the code asks for each
//! string of the source whether it is that one.

use super::{Effect, own_buffer};
use crate::kernel::Opcode::*;
use crate::kernel::Operand::{self, Imm};
use crate::kernel::{Buffer, BufferId, Interface, LaunchValue, Location, Op, Size, Space};

/// CUDA prints no more.
const MOST_ARGUMENTS: usize = 32;
const MOST_FORMATS: usize = 256;

struct Format {
    buffer: BufferId,
    arguments: u64,
    /// A bit for each word of the arguments that is no padding.
    words: u64,
    has_pointers: bool,
}

/// The conversions of `text`, each with its length modifier. A `*` is one of its own.
fn conversions(text: &[u8]) -> Vec<&[u8]> {
    let (mut all, mut rest) = (Vec::new(), text);
    while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
        rest = &rest[start + 1..];
        let Some(end) = rest.iter().position(|byte| !b"0123456789.*#+- hlzjtL".contains(byte)) else { break };
        all.extend(rest[..end].chunks(1).filter(|byte| byte == b"*"));
        if rest[end] != b'%' {
            all.push(&rest[..=end]);
        }
        rest = &rest[end + 1..];
    }
    all
}

impl Format {
    /// `None` unless `buffer` holds one string, which never changes.
    fn of(id: BufferId, buffer: &Buffer) -> Option<Format> {
        let is_fixed = matches!(buffer.space, Space::Global | Space::Constant) && buffer.name.starts_with('@');
        let (true, Size::Bytes(size @ 1..=Buffer::FIRST_BYTES)) = (is_fixed, buffer.size) else { return None };
        let mut text: Vec<u8> = buffer.initial.iter().flat_map(|word| word.to_le_bytes()).collect();
        text.resize(size as usize, 0);
        if text.pop() != Some(0) || text.contains(&0) {
            return None;
        }
        let (mut format, mut next) = (Format { buffer: id, arguments: 0, words: 0, has_pointers: false }, 0u32);
        for conversion in conversions(&text).into_iter().take(MOST_ARGUMENTS) {
            let is_wide = conversion.iter().any(|byte| b"lzjtspfFeEgGaA".contains(byte));
            let (words, mask) = if is_wide { (2, 0b11) } else { (1, 0b1) };
            next = next.next_multiple_of(words);
            format.words |= mask << next;
            format.arguments += 1;
            format.has_pointers |= matches!(conversion.last(), Some(b's' | b'p'));
            next += words;
        }
        Some(format)
    }
}

pub struct Printer {
    formats: Vec<Format>,
    printed: BufferId,
    thread: Operand,
}

impl Printer {
    /// Why a difference proves nothing where [`Printer::may_print_pointers`].
    pub const EXCUSE: &str = "what `printf` makes of a pointer is compared by its address";

    /// For the strings that `interface` has so far. An error is a noun phrase.
    pub fn of(interface: &mut Interface) -> Result<Printer, String> {
        let strings = interface.buffers.iter_enumerated().filter_map(|(id, buffer)| Format::of(id, buffer));
        let formats = strings.take(MOST_FORMATS).collect();
        let printed = own_buffer(interface, Buffer::new("printed", Space::Global, Size::WordsPerLane(1)))?;
        Ok(Printer { formats, printed, thread: interface.launch_operand(LaunchValue::ThreadNumber) })
    }

    pub fn may_print_pointers(&self) -> bool {
        self.formats.iter().any(|format| format.has_pointers)
    }

    /// Gives the number of arguments, as `vprintf` does.
    pub fn print(&self, code: &impl Effect, format: Operand, arguments: Operand) -> Operand {
        let (mut is_known, mut count, mut words, mut all_words) = (Imm(0), Imm(0), Imm(0), 0);
        for known in &self.formats {
            let is_it = code.wide(Eq, format, Operand::Address(known.buffer));
            is_known = code.either(is_known, is_it);
            count = code.select(32, is_it, Imm(known.arguments), count);
            words = code.select(64, is_it, Imm(known.words), words);
            all_words |= known.words;
        }
        code.stay_within(is_known, "the format of a `printf` is no string of the module");
        let mix = |hash, word| {
            let product = code.word(Mul, code.word(Add, code.word(Xor, hash, word), 1), 0x9e37_79b1);
            code.word(Xor, product, code.word(Shr, product, 15))
        };
        let own = Location::word(self.printed, self.thread);
        let own_pointer = code.wide(Add, Operand::Address(self.printed), code.word(Shl, self.thread, 2));
        let mut hash = mix(code.result_of(|dest| Op::load(dest, own)), code.wide(Shr, format, 32));
        for number in (0..64).filter(|number| all_words >> number & 1 == 1) {
            // A word that this format does not have may not exist, so another is loaded in its place.
            let counts = code.wide(And, words, 1 << number);
            let index = code.select(64, counts, code.wide(Add, arguments, 4 * number), own_pointer);
            let word = code.result_of(|dest| Op::load(dest, Location { buffer: None, index, ..own }));
            hash = code.select(32, counts, mix(hash, word), hash);
        }
        code.effect(Op::store(own, hash));
        count
    }
}
