//! The addresses of variables and functions, and the code that takes them.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::listing::{Function, Listing, Source, Variable, first_word, unquoted};
use super::packing::fits_registers;
use super::syntax::{Decoded, Instruction, Range, integer};
use crate::kernel::{Buffer, Dest, Foreign, Interface, Op, Opcode, Operand, Size, Space};
use crate::lift::{self, Build, Object};
use crate::machine::execmask::SCC;
use crate::warp::pointer_to;

/// The address of the place in the code that has this number. No buffer lies so low.
pub fn code_address(number: usize) -> u64 {
    (1 << 32) + 256 * number as u64
}

/// The `g` of an instruction that ends in `g@rel32@lo+4`.
pub fn mentioned_symbol(line: &str) -> Option<&str> {
    let (code, relocation) = line.rsplit_once("32@")?.0.rsplit_once('@')?;
    let symbol = code.rsplit_once(',')?.1;
    matches!(relocation, "rel" | "gotpcrel" | "abs").then(|| unquoted(symbol))
}

/// The functions and variables that a program mentions.
pub struct Symbols<'a> {
    /// The program's own function is first. A function's position is its number for [`code_address`].
    pub functions: Vec<&'a Function<'a>>,
    /// The source's declared functions that those mention. Their numbers follow.
    pub foreign: Vec<Foreign>,
    listing: &'a Listing<'a>,
    numbers: IndexSet<&'a str>,
    has_source: bool,
    variables: FxHashMap<String, Operand>,
    /// The entries of the global offset table.
    entries: FxHashMap<String, Operand>,
}

impl<'a> Symbols<'a> {
    pub fn new(listing: &'a Listing<'a>, index: usize, source: Option<&Interface>) -> Symbols<'a> {
        let mut numbers = IndexSet::from([listing.functions[index].name]);
        let mut functions = Vec::new();
        while let Some(&name) = numbers.get_index(functions.len()) {
            let function = &listing.functions[name];
            functions.push(function);
            for symbol in function.body.iter().filter_map(|line| mentioned_symbol(line.text)) {
                if listing.functions.get(symbol).is_some_and(|callee| !callee.is_kernel) {
                    numbers.insert(symbol);
                }
            }
        }
        let declared = source.and_then(|source| source.signature.as_deref()).map_or(&[][..], |it| &it.callees);
        let mut foreign = Vec::new();
        for symbol in functions.iter().flat_map(|function| &function.body).filter_map(|it| mentioned_symbol(it.text)) {
            if let Some(callee) = declared.iter().find(|callee| *callee.name == *symbol && fits_registers(callee))
                && numbers.insert(symbol)
            {
                foreign.push(callee.clone());
            }
        }
        let (has_source, (variables, entries)) = (source.is_some(), Default::default());
        Symbols { functions, foreign, listing, numbers, has_source, variables, entries }
    }

    /// Each register that the functions name, once.
    pub fn registers(&self) -> impl Iterator<Item = Range> + use<> {
        let ranges =
            self.functions.iter().flat_map(|function| &function.body).flat_map(|line| Range::all_in(line.text));
        let mut seen = Vec::new();
        for register in ranges.flat_map(|range| (0..range.count).map(move |skip| range.part(skip, 1))) {
            if !seen.contains(&register) {
                seen.push(register);
            }
        }
        seen.into_iter()
    }

    /// Whether a line of any of the functions contains one of `words`.
    pub fn mentions(&self, words: &[&str]) -> bool {
        let mut lines = self.functions.iter().flat_map(|function| &function.body);
        lines.any(|line| words.iter().any(|word| line.text.contains(word)))
    }

    /// If `line` takes the pc in order to find ACO's constants: how many bytes later they start.
    pub fn distance_to_constants(&self, line: Source) -> Option<u64> {
        self.listing.aco.as_ref()?.distances.get(&line.number).copied()
    }

    fn address(&mut self, interface: &mut Interface, symbol: &str) -> Decoded<Operand> {
        if let Some(number) = self.numbers.get_index_of(symbol) {
            return Ok(Operand::Imm(code_address(number)));
        }
        if let Some(&known) = self.variables.get(symbol) {
            return Ok(known);
        }
        // These say where each kernel keeps the LDS variables of the functions that it calls.
        if symbol.starts_with("llvm.amdgcn.") && !self.functions[0].is_kernel {
            return Err("an LDS variable outside a kernel".into());
        }
        let object = match self.listing.variables.get(symbol) {
            Some(variable) => Some(contents(variable).ok_or_else(|| format!("the contents of `{symbol}`"))?),
            None if lift::global_named(interface, symbol).is_some() => None,
            None => return Err(format!("`{symbol}`, which the listing does not define,")),
        };
        let address = Operand::Address(lift::place_global(interface, self.has_source, symbol, object.as_ref())?);
        self.variables.insert(symbol.into(), address);
        Ok(address)
    }

    /// The address of a word that holds the address of `symbol`.
    fn table_entry(&mut self, interface: &mut Interface, symbol: &str) -> Decoded<Operand> {
        if let Some(&known) = self.entries.get(symbol) {
            return Ok(known);
        }
        let bits = match self.address(interface, symbol)? {
            Operand::Address(id) => pointer_to(id) + u64::from(interface.buffers[id].placement.skew),
            _ => code_address(self.numbers.get_index_of(symbol).unwrap_or(0)),
        };
        let mut buffer = Buffer::new(format!("got.{symbol}"), Space::Constant, Size::Bytes(8));
        buffer.initial = vec![bits as u32, (bits >> 32) as u32];
        let entry = Operand::Address(lift::add_buffer(interface, buffer)?);
        self.entries.insert(symbol.into(), entry);
        Ok(entry)
    }

    /// Decodes `s_mov_b32 dest, g@abs32@lo`, or gives `false`.
    pub fn absolute(&mut self, builder: &mut Builder, dest: &str, literal: &str) -> Decoded<bool> {
        let Some((symbol, half @ ("lo" | "hi"))) = literal.split_once("@abs32@") else { return Ok(false) };
        let address = self.address(builder.interface(), unquoted(symbol))?;
        let word = builder.wide(Opcode::Shr, address, if half == "hi" { 32 } else { 0 });
        builder.set(builder.range(dest, 1)?, word);
        Ok(true)
    }

    /// Decodes `s_getpc_b64`, and takes from `rest` the additions that turn the pc into a symbol's address.
    pub fn relative(&mut self, builder: &mut Builder, pair: Range, rest: &mut &'a [Source<'a>]) -> Decoded<()> {
        let mut lines = *rest;
        let target = additions(pair, &mut lines).and_then(|[low, high]| {
            let low = relocated(low, "lo")?;
            (Some(low) == relocated(high, "hi")).then_some(low)
        });
        let (symbol, relocation, offset) = target.ok_or("`s_getpc_b64` for anything but the address of a symbol")?;
        let start = match relocation {
            "rel32" => self.address(builder.interface(), symbol)?,
            "gotpcrel32" => self.table_entry(builder.interface(), symbol)?,
            other => return Err(format!("the relocation `{other}`")),
        };
        *rest = lines;
        builder.set(pair, builder.wide(Opcode::Add, start, offset));
        builder.push(Op::mov(Dest::Warp(SCC), Operand::Undef));
        Ok(())
    }
}

/// Whether `line` is one of the one-word instructions that LLVM puts between the steps of an address. gfx12 has to
/// extend the sign of the pc in `pair`.
pub fn is_filler(pair: Range, line: &Source) -> bool {
    let Instruction { mnemonic, operands, .. } = Instruction::parse(line.text);
    match mnemonic {
        "s_sext_i32_i16" => operands.iter().all(|text| Range::parse(text) == Some(pair.part(1, 1))),
        _ => matches!(mnemonic, "s_waitcnt_depctr" | "s_wait_alu" | "s_delay_alu" | "s_nop"),
    }
}

/// Takes from `lines` the additions of a literal to each half of `pair`. Gives each literal, and how many bytes past
/// the pc it lies.
pub fn additions<'a>(pair: Range, lines: &mut &'a [Source<'a>]) -> Option<[(&'a str, u64); 2]> {
    let mut bytes = 0;
    let mut addition = |half: u16, mnemonics: [&str; 2]| {
        while is_filler(pair, lines.first()?) {
            lines.split_off_first();
            bytes += 4;
        }
        let addition = Instruction::parse(lines.split_off_first()?.text);
        bytes += 8;
        let [dest, source, literal] = addition.exactly().ok()?;
        let is_in_place = dest == source && Range::parse(dest) == Some(pair.part(half, 1));
        (mnemonics.contains(&addition.mnemonic) && is_in_place).then_some((literal, bytes - 4))
    };
    Some([addition(0, ["s_add_u32", "s_add_co_u32"])?, addition(1, ["s_addc_u32", "s_add_co_ci_u32"])?])
}

/// The symbol, the kind and the offset of `g@rel32@lo+4`. A relocation counts from its own literal.
fn relocated<'a>((literal, bytes_past_pc): (&'a str, u64), half: &str) -> Option<(&'a str, &'a str, u64)> {
    let (rest, last) = literal.rsplit_once('@')?;
    let (symbol, relocation) = rest.rsplit_once('@')?;
    let addend = integer(last.strip_prefix(half)?.trim_start_matches('+'))?;
    Some((unquoted(symbol), relocation, addend.wrapping_sub(bytes_past_pc)))
}

/// `None` if the linker has a say in them.
fn contents(variable: &Variable) -> Option<Object> {
    let mut object = Object { is_read_only: variable.is_read_only, ..Object::default() };
    for directive in &variable.directives {
        match first_word(directive.text) {
            (".zero" | ".space", count) => object.append_zeros(integer(count)?),
            (".comm", fields) => object.append_zeros(integer(fields.split(',').nth(1)?.trim())?),
            (name @ (".ascii" | ".asciz"), text) => {
                object.append(&unescape(text.strip_prefix('"')?)?);
                object.append_zeros((name == ".asciz").into());
            }
            (name, number) => {
                let power = [".byte", ".short", ".long", ".quad"].iter().position(|known| *known == name)?;
                object.append(&integer(number)?.to_le_bytes()[..1 << power]);
            }
        }
    }
    Some(object)
}

/// The bytes of a string, up to its closing quote.
fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text.bytes());
    loop {
        bytes.push(match rest.next()? {
            b'"' => return Some(bytes),
            b'\\' => match rest.next()? {
                first @ b'0'..=b'3' => {
                    u8::from_str_radix(str::from_utf8(&[first, rest.next()?, rest.next()?]).ok()?, 8).ok()?
                }
                letter => b"\x08\x0c\n\r\t\"\\"[b"bfnrt\"\\".iter().position(|&known| known == letter)?],
            },
            byte => byte,
        });
    }
}
