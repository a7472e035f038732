//! Reads the output of `cuobjdump -sass`, from sm_70 on. It has only code, so the source has to give the rest.

use std::collections::BTreeSet;

use super::entry::{Entry, Item, stack_for, without_comments};
use super::statement::{Statement, number};
use crate::kernel::{Interface, Line, Space, SyntaxError};
use crate::lift::{Declared, Passed};

const FUNCTION: &str = "Function : ";

pub fn is_dump(text: &str) -> bool {
    text.lines().any(|line| line.trim_start().starts_with(FUNCTION))
}

/// Every kernel, in its order.
pub fn kernels(text: &str) -> Result<Vec<Entry>, SyntaxError> {
    let (mut entries, mut generation) = (Vec::<Entry>::new(), None);
    for (line, at) in text.lines().map(str::trim).zip(1..) {
        let error = |message: &str| SyntaxError::new(at, 1, message);
        if let Some(target) = line.strip_prefix("code for sm_") {
            let named = target.trim_end_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok();
            if generation.is_some() && generation != named {
                return Err(error("this is code for a second architecture: choose one with `cuobjdump -arch`"));
            }
            generation = named;
        } else if let Some(name) = line.strip_prefix(FUNCTION) {
            let generation =
                generation.ok_or_else(|| error("the listing does not name its architecture, such as sm_75"))?;
            if generation < super::VOLTA {
                return Err(error("before sm_70, only the output of nvdisasm says where a jump leads"));
            }
            entries.push(Entry { name: name.into(), generation, ..Entry::default() });
        } else if let ((address @ Some(_), text), Some(entry)) = (without_comments(line), entries.last_mut()) {
            let text = text.trim().trim_end_matches(';').trim_end().into();
            entry.items.push((Line::new(at), Item::Instruction { address, text }));
        }
    }
    for entry in &mut entries {
        add_labels(entry);
        entry.stack_bytes = stack_for(&entry.items);
    }
    Ok(entries)
}

/// Gives a name to each address that the code jumps to.
fn add_labels(entry: &mut Entry) {
    let label = |address: u64| if address == 0 { entry.name.to_string() } else { format!(".L_{address:x}") };
    let mut targets = BTreeSet::new();
    for (_, item) in &mut entry.items {
        let Item::Instruction { text, .. } = item else { continue };
        let Statement { opcode, mnemonic, .. } = Statement::parse(text);
        let jumps = matches!(opcode, "BRA" | "BSSY")
            || ["CALL.REL", "RET.REL", "WARPSYNC.COLLECTIVE"].iter().any(|start| mnemonic.starts_with(start));
        if let Some((start, target)) = text.rsplit_once(' ').and_then(|(start, last)| Some((start, number(last)?)))
            && jumps
        {
            targets.insert(target);
            *text = format!("{start} `({})", label(target));
        }
    }
    for (line, item) in std::mem::take(&mut entry.items) {
        if let Item::Instruction { address: Some(address), .. } = item
            && targets.remove(&address)
        {
            entry.items.push((line, Item::Label(label(address).into())));
        }
        entry.items.push((line, item));
    }
}

/// Where `ptxas` puts the parameters of `source`: one after another, each aligned to its size.
pub fn parameters(entry: &Entry, source: Option<&Interface>) -> Result<Vec<Declared>, String> {
    let signature = source.and_then(|source| source.signature.as_ref());
    let signature = signature.ok_or("the output of cuobjdump has no parameters: validate it against its PTX or IR")?;
    let mut end: u64 = match entry.generation {
        ..90 => 0x160,
        90..100 => 0x210,
        100.. => 0x380,
    };
    let mut all = Vec::new();
    for (position, passing) in signature.parameters.iter().enumerate() {
        let ([part], None) = (&passing.parts[..], passing.copied_bytes) else {
            return Err(
                "only the output of nvdisasm says where a structure or a vector lies among the parameters".into()
            );
        };
        let bytes = u64::from(part.width.div_ceil(8)).next_power_of_two();
        let offset = end.next_multiple_of(bytes);
        all.push(Declared { name: format!("param{position}"), passed: Passed::Unsaid, offset, bytes });
        end = offset + bytes;
    }
    Ok(all)
}

/// At least as much static shared memory as `ptxas` gives `source`, with padding and what the driver reserves.
pub fn shared_bytes(source: &Interface) -> u64 {
    let variables = source.buffers.iter().filter(|buffer| buffer.space == Space::Shared);
    variables.map(|buffer| 1024 + if buffer.is_guessed() { 0 } else { buffer.bytes(1) }).sum()
}
