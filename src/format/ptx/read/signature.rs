//! Guesses what a kernel's parameters are. PTX gives only their sizes, so the guess looks at how they are used.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::statements::{Field, Instruction, instructions, names};
use super::syntax::{Function, Variable};
use super::types::Type;
use crate::format::ptx::LANES;
use crate::kernel::{
    ArgKind, ArgValue, Argument, Buffer, Convention, Interface, Launch, Part, Passing, Purpose, Signature, Size, Space,
};
use crate::lift::{self, ParameterKind};

/// The most scalars in the parameters of one kernel.
const MOST_PARTS: usize = 1024;

/// The registers of a function that hold addresses, and those that hold floats.
#[derive(Default)]
struct Uses<'a> {
    addresses: FxHashSet<&'a str>,
    floats: FxHashSet<&'a str>,
    /// Whether one of the addresses comes from memory.
    loads_pointers: bool,
}

impl<'a> Uses<'a> {
    fn of(code: &[&Instruction<'a>]) -> Uses<'a> {
        let (mut uses, mut work) = (Uses::default(), Vec::new());
        let mut writers = FxHashMap::<&str, Vec<&Instruction>>::default();
        for &instruction in code {
            let (stem, fields) = (instruction.stem(), &instruction.fields[..]);
            if let Some(dest @ (Field::Name(..) | Field::Vector(_))) = fields.first() {
                for name in names(dest) {
                    writers.entry(name).or_default().push(instruction);
                }
            }
            let is_call_argument = instruction.mnemonic == "st.param.b64";
            for (position, field) in fields.iter().enumerate() {
                // A texture's handle stands in brackets too, beside its coordinates.
                let is_address = matches!(field, Field::Address(inside) if inside.len() == 1);
                if is_address || (position == 1 && (stem == "cvta" || is_call_argument)) {
                    work.extend(names(field));
                }
            }
            if instruction.modifiers().next_back().and_then(Type::named).is_some_and(|of| of.format().is_some()) {
                uses.floats.extend(fields.iter().skip(usize::from(stem != "ld")).flat_map(names));
            }
        }

        // Follow each address back to where it came from.
        let is_made_by = |field: &&Field, stems: &[&str]| {
            let mut made = names(field).into_iter().flat_map(|name| writers.get(name).into_iter().flatten());
            made.any(|writer| stems.contains(&writer.stem()))
        };
        while let Some(name) = work.pop() {
            if !uses.addresses.insert(name) {
                continue;
            }
            for writer in writers.get(name).into_iter().flatten() {
                let sources = &writer.fields[1..];
                match writer.stem() {
                    "mov" | "selp" => work.extend(sources.iter().take(2).flat_map(names)),
                    "sub" | "and" => work.extend(sources.iter().take(1).flat_map(names)),
                    "mad" => work.extend(sources.iter().skip(2).flat_map(names)),
                    // Only one term of a sum is a pointer. An index is mostly scaled or extended.
                    "add" | "or" => {
                        let converted = sources.iter().find(|field| is_made_by(field, &["cvta"]));
                        let unscaled =
                            || sources.iter().find(|field| !is_made_by(field, &["mul", "shl", "cvt", "shr"]));
                        work.extend(converted.or_else(unscaled).into_iter().flat_map(names));
                    }
                    "ld" => {
                        // One that is loaded by its name is a part of the signature.
                        let is_named = writer.mnemonic.contains(".param")
                            && sources.iter().flat_map(names).all(|name| !writers.contains_key(name));
                        uses.loads_pointers |= writer.mnemonic.ends_with("64") && !is_named;
                    }
                    _ => {}
                }
            }
        }
        uses
    }
}

/// What the code loads from each parameter, by offset.
fn loaded_parts<'a>(code: &[&Instruction<'a>], uses: &Uses) -> FxHashMap<&'a str, BTreeMap<u64, Part>> {
    let mut all = FxHashMap::<&str, BTreeMap<u64, Part>>::default();
    for instruction in code.iter().filter(|instruction| instruction.mnemonic.starts_with("ld.param")) {
        if let ([dests, Field::Address(inside)], Some(of)) =
            (&instruction.fields[..], instruction.modifiers().find_map(Type::named))
            && let [Field::Name(parameter, first @ ..0x1_0000)] = inside[..]
        {
            for (position, dest) in (0..).zip(names(dests)) {
                let offset = first + position * of.bytes();
                let (width, is_pointer) = (8 * of.bytes() as u8, of.width == 64 && uses.addresses.contains(dest));
                let is_float = width >= 16 && !is_pointer && uses.floats.contains(dest);
                let part = Part { bit_offset: 8 * offset, width, is_float, is_pointer, element: None };
                let known = all.entry(parameter).or_default().entry(offset).or_insert(part);
                if (is_pointer, width) > (known.is_pointer, known.width) {
                    *known = part;
                }
            }
        }
    }
    all
}

/// The scalars of `parameter`, which has `bytes`: those that are loaded, and integers in between.
fn parts(parameter: &Variable, bytes: u64, loaded: &BTreeMap<u64, Part>, kind: ParameterKind) -> Vec<Part> {
    let integer = |offset: u64, bytes: u64| Part {
        bit_offset: 8 * offset,
        width: 8 * bytes as u8,
        is_float: false,
        is_pointer: false,
        element: None,
    };
    if !parameter.is_array {
        let used = loaded.get(&0).copied().unwrap_or(integer(0, bytes));
        let (is_pointer, is_float) = match kind {
            ParameterKind::Other => (
                used.is_pointer || parameter.is_pointer,
                used.is_float || parameter.of.and_then(Type::format).is_some(),
            ),
            _ => (kind == ParameterKind::Pointer, kind == ParameterKind::Float),
        };
        let is_pointer = is_pointer && bytes == 8;
        return vec![Part { is_pointer, is_float: is_float && !is_pointer && bytes > 1, ..integer(0, bytes) }];
    }
    let (mut all, mut offset) = (Vec::new(), 0);
    while offset < bytes && all.len() <= MOST_PARTS {
        let gap = loaded.range(offset + 1..).next().map_or(bytes, |(&next, _)| next.min(bytes)) - offset;
        let fits = |part: &&Part| offset + u64::from(part.width / 8) <= bytes;
        let filler = integer(offset, if gap >= 4 && offset.is_multiple_of(4) { 4 } else { 1 });
        let part = loaded.get(&offset).filter(fits).copied().unwrap_or(filler);
        offset += u64::from(part.width / 8);
        all.push(part);
    }
    all
}

/// A large parameter of plain data is one buffer, and not an input for each word.
fn table(interface: &mut Interface, position: usize, bytes: u64) -> Result<Passing, String> {
    let name = format!("arg{position}");
    let mut buffer = Buffer::new(&*name, Space::Input, Size::Bytes(bytes.next_multiple_of(4)));
    buffer.placement.is_read_only = true;
    let mut argument = Argument::new(name, 64, ArgValue::Pointer(lift::add_buffer(interface, buffer)?));
    argument.kind = ArgKind::Pointer { may_alias: false, may_be_null: false };
    argument.parameter = Some(position as u32);
    interface.arguments.push(argument);
    let pointer = Part { bit_offset: 0, width: 64, is_float: false, is_pointer: true, element: None };
    Ok(Passing { parts: vec![pointer], copied_bytes: Some(bytes), ..Passing::default() })
}

/// A buffer for each pointer, and an input for each other value. An error is a noun phrase.
pub fn guess_interface(kernel: &Function) -> Result<Interface, String> {
    let code = instructions(kernel.body.as_deref().unwrap_or_default());
    let uses = Uses::of(&code);
    let (mut loaded, kinds) = (loaded_parts(&code, &uses), lift::parameter_kinds(kernel.name));
    let kinds = kinds.filter(|kinds| kinds.len() == kernel.parameters.len());
    let mut interface = Interface::new(kernel.name, LANES);
    interface.launch = Launch::with_guessed_grid();
    let mut passings = Vec::new();
    for (position, parameter) in kernel.parameters.iter().enumerate() {
        let bytes = parameter.bytes().ok_or_else(|| format!("the type of `{}`", parameter.name))?;
        let kind = kinds.as_ref().map_or(ParameterKind::Other, |kinds| kinds[position]);
        let parts = parts(parameter, bytes, &loaded.remove(parameter.name).unwrap_or_default(), kind);
        if parts.len() > MOST_PARTS / 2 && !parts.iter().any(|part| part.is_pointer) {
            passings.push(table(&mut interface, position, bytes)?);
            continue;
        }
        if interface.arguments.len() + parts.len() > MOST_PARTS {
            return Err(format!("a kernel whose parameters have more than {MOST_PARTS} parts"));
        }
        for (number, part) in parts.iter().enumerate() {
            let name = if parts.len() == 1 { format!("arg{position}") } else { format!("arg{position}.{number}") };
            let mut argument = Argument::new(&*name, part.width, ArgValue::Uniform(0));
            argument.parameter = Some(position as u32);
            if part.is_pointer {
                argument.value =
                    ArgValue::Pointer(lift::add_buffer(&mut interface, Buffer::guessed(name, Space::Input))?);
                argument.kind = ArgKind::Pointer { may_alias: false, may_be_null: false };
            } else if part.is_float {
                argument.kind = ArgKind::Float;
            }
            interface.arguments.push(argument);
        }
        passings.push(Passing { parts, ..Passing::default() });
    }
    if uses.loads_pointers {
        let mut pointee = Buffer::guessed("pointee", Space::Input);
        pointee.placement.purpose = Purpose::Pointee;
        lift::add_buffer(&mut interface, pointee)?;
    }
    let signature = Signature {
        callees: Vec::new(),
        convention: Convention::Kernel,
        parameters: passings,
        result: Passing::default(),
        result_slots: None,
        keeps_subnormals: Some([true; 2]),
        is_ieee_mode: None,
    };
    interface.signature = Some(signature.into());
    Ok(interface)
}
