//! A module's `__constant__` variables, which lie in constant bank 3, and its `__device__` ones, whose addresses are
//! in bank 4.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::decoder::{Decoder, ZERO};
use super::runtime::function_address;
use crate::kernel::Opcode::*;
use crate::kernel::{Location, Name, Op, Operand, Premise};
use crate::lift::{self, Build, Object};

/// A load with a computed offset looks at each constant variable.
const MOST_CONSTANTS: usize = 64;

#[derive(Debug, Default)]
pub struct Variables {
    /// `None` if some of its bytes are left to the linker.
    pub objects: FxHashMap<Name, Option<Object>>,
    /// Where each lies in bank 3.
    pub constants: Vec<(Name, Range<u64>)>,
    /// By its offset in bank 4.
    pub addresses: FxHashMap<u64, Name>,
}

impl Decoder<'_> {
    pub fn address_of(&mut self, symbol: &str) -> Option<Operand> {
        let launch = &mut self.launch;
        if let Some(&known) = launch.placed.get(symbol) {
            return known;
        }
        let Some(object) = launch.entry.variables.objects.get(symbol) else { return function_address(symbol) };
        // Only the source says what the linker puts there.
        let known = lift::global_named(&launch.interface, symbol).map(|id| &launch.interface.buffers[id]);
        if object.is_none() && !known.is_some_and(|known| known.placement.holds_addresses) {
            return None;
        }
        let buffer = lift::place_global(&mut launch.interface, launch.has_source, symbol, object.as_ref());
        *launch.placed.entry(symbol.into()).or_insert(buffer.ok().map(Operand::Address))
    }

    /// The word of bank 4 at `offset`.
    pub fn address_word(&mut self, offset: u64) -> Option<Operand> {
        let address = self.address_of(self.launch.entry.variables.addresses.get(&(offset & !4))?)?;
        Some(self.op(Mov, 32, [self.wide(Shr, address, 8 * (offset & 4))]))
    }

    /// The word of bank 4 at a computed offset, which is how the runtime's functions are found.
    pub fn function_word(&mut self, offset: Operand) -> Operand {
        let functions = self.launch.entry.variables.addresses.iter();
        let mut functions: Vec<_> = functions.filter_map(|(&at, name)| Some((at, function_address(name)?))).collect();
        functions.sort_unstable_by_key(|&(at, _)| at);
        let (start, mut address) = (self.word(Andn, offset, 4), ZERO);
        for (at, function) in functions {
            address = self.select(64, self.word(Eq, start, at), function, address);
        }
        let why = "an address that is looked up in constant bank 4 is not supported";
        self.stream.require(self.wide(Ne, address, 0), Premise::Unmodelled(why.into()));
        self.op(Mov, 32, [self.wide(Shr, address, self.word(Shl, self.word(And, offset, 4), 3))])
    }

    /// The 1, 2 or 4 `bytes` of bank 3 at `offset`. They are undefined outside the variables that the source uses,
    /// since `ptxas` may load more than it needs.
    pub fn constant_variable(&mut self, offset: Operand, bytes: u64) -> Option<Operand> {
        let constants = &self.launch.entry.variables.constants;
        if constants.is_empty() || (constants.len() > MOST_CONSTANTS && !matches!(offset, Operand::Imm(_))) {
            return None;
        }
        let (mut pointer, mut is_inside) = (None, ZERO);
        for (name, place) in constants {
            if matches!(offset, Operand::Imm(known) if !place.contains(&known)) || !self.launch.may_use(name) {
                continue;
            }
            let start = self.address_of(name)?;
            let Operand::Address(buffer) = start else { return None };
            // The listing counts the padding after a variable, and the source does not.
            let buffer = &self.launch.interface.buffers[buffer];
            let size = buffer.placement.sparse.as_ref().and_then(|sparse| sparse.bytes).unwrap_or(buffer.bytes(1));
            let Some(last) = size.min(place.end - place.start).checked_sub(bytes) else {
                // A wider load has the variable in its low bytes.
                if offset == Operand::Imm(place.start) && bytes > 1 {
                    let (low, half) = (self.constant_variable(offset, bytes / 2)?, 4 * bytes);
                    return Some(self.word(Or, low, self.word(Shl, Operand::Undef, half)));
                }
                return None;
            };
            let within = self.word(Sub, offset, place.start);
            let is_here = self.word(Leu, within, last);
            pointer = Some(self.select(64, is_here, self.wide(Add, start, within), pointer.unwrap_or(start)));
            is_inside = self.either(is_inside, is_here);
        }
        let Some(index) = pointer else { return Some(Operand::Undef) };
        let from = Location { buffer: None, index, width: 8 * bytes as u8, volatile: false };
        Some(self.select(32, is_inside, self.result_of(|dest| Op::load(dest, from)), Operand::Undef))
    }
}
