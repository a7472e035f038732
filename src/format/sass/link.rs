//! Joins to a kernel the functions that it calls in other sections, as relocatable code has them.

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::entry::Item;
use crate::kernel::{Line, limits};

/// How far apart the sections are placed.
const SECTION_BYTES: u64 = 1 << 24;

/// The function that `CALL.ABS.NOINC `(f)` names.
fn callee(text: &str) -> Option<&str> {
    text.split_once("CALL.ABS")?.1.split_once("`(")?.1.strip_suffix(')')
}

/// The code of `kernel` and of its callees, with absolute calls made relative to the kernel's start. `None` if it has
/// no such call. `section` gives a function's code.
pub fn linked<'a>(kernel: &'a str, section: impl Fn(&str) -> Option<&'a [(Line, Item)]>) -> Option<Vec<(Line, Item)>> {
    let (mut names, mut items) = (IndexSet::from([kernel]), Vec::new());
    let mut next = 0;
    while items.len() <= limits::OPERATIONS
        && let Some(&name) = names.get_index(next)
    {
        for (line, item) in section(name)? {
            let mut placed = item.clone();
            if let (Item::Instruction { text, .. }, Item::Instruction { address, .. }) = (item, &mut placed) {
                names.extend(callee(text).filter(|name| section(name).is_some()));
                *address = address.map(|address| address + SECTION_BYTES * next as u64);
            }
            items.push((*line, placed));
        }
        next += 1;
    }
    if names.len() == 1 {
        return None;
    }

    // A label has the address of the instruction after it.
    let (mut addresses, mut following) = (FxHashMap::default(), 0);
    for (_, item) in items.iter().rev() {
        match item {
            Item::Instruction { address, .. } => following = address.unwrap_or(following),
            Item::Label(name) => _ = addresses.insert(name.clone(), following),
        }
    }
    for (_, item) in &mut items {
        let Item::Instruction { text, .. } = item else { continue };
        if let Some((start, relocation)) = text.split_once("32@")
            && let Some(label) = relocation.rsplit_once("+ ").and_then(|(_, label)| label.strip_suffix("@srel))"))
            && let Some(address) = addresses.get(label)
        {
            *text = format!(
                "{start}{:#x}",
                if relocation.starts_with("hi") { address >> 32 } else { address & 0xffff_ffff }
            );
        } else if callee(text).is_some_and(|name| names.contains(name)) {
            *text = text.replace("CALL.ABS", "CALL.REL");
        } else if let Some(start) = text.strip_suffix(" 0x0").filter(|start| start.contains("RET.ABS")) {
            *text = format!("{} `({kernel})", start.replace("RET.ABS", "RET.REL"));
        }
    }
    Some(items)
}
