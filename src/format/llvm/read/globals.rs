//! Globals, each a buffer from its first mention on.
//!
//! A global that code outside can write is an input. A constant belongs to its own module, since a pass may
//! change it along with its uses. Any other is shared between a compiler's input and output.

use super::attributes::Attributes;
use super::function::Reader;
use super::launch::BUFFER_BYTES;
use super::lex::{Cursor, Kind, Token, readable, unescape};
use super::memory::NARROW_BYTES;
use super::types::{Shape, Type};
use super::values::{another_type, closing};
use super::{Read, Role, unsupported};
use crate::kernel::{Location, Operand, Size, Space};

/// The most globals that a declared function sees.
const EXPOSED: usize = 4;

impl<'m> Reader<'m> {
    /// Its address, in 64 bits.
    pub fn global(&mut self, name: &'m Token<'m>) -> Read<Operand> {
        if let Some(&known) = self.globals.get(name.text) {
            return Ok(known);
        }
        let Some(&position) = self.module.globals.get(name.text) else {
            return Err(match self.module.functions.contains_key(&readable(name.text)) {
                true => unsupported(name, "the address of a function"),
                false => name.error(format!("there is no global `@{}`", name.text)).into(),
            });
        };
        let mut cursor = self.module.cursor(position);
        let words = Attributes::before_type(&mut cursor)?;
        if words.has_any(&["alias", "ifunc", "thread_local", "extern_weak"]) {
            return Err(unsupported(name, "a global that is an alias, thread-local or weak"));
        }
        let of = self.module.read_type(&mut cursor)?;
        let space = words.arguments("addrspace").and_then(|number| number.first()?.text.parse().ok()).unwrap_or(0);
        let (is_external, is_internal) = (words.has("external"), words.has_any(&["internal", "private"]));
        let bytes = of.size(name).ok().filter(|&bytes| bytes > 0).unwrap_or(BUFFER_BYTES);
        if self.module.layout.pointer_width(space) == 32 && bytes >= NARROW_BYTES {
            return Err(unsupported(name, format!("a 32-bit pointer to {NARROW_BYTES} bytes or more")));
        }
        let kind = match space {
            3 if self.launch.is_kernel => Space::Shared,
            3 => Space::Input,
            _ if is_external || words.has("externally_initialized") => Space::Input,
            _ if words.has("constant") => Space::Constant,
            _ if is_internal => Space::Global,
            _ => Space::Input,
        };
        let (key, size) = (format!("@{}", readable(name.text)), Size::Bytes(bytes));
        let fits = |address: &Operand| match *address {
            Operand::Address(id) => {
                let known = &self.launch.interface.buffers[id];
                known.size == size && (kind == Space::Constant) == (known.space == Space::Constant)
            }
            _ => false,
        };
        let (known, has_first_value) = (self.launch.shared.get(&key).copied().filter(fits), !is_external && space != 3);
        let address = match known {
            Some(address) => address,
            None => Operand::Address(self.launch.add_buffer(&key, kind, size, name)?),
        };
        if let Operand::Address(buffer) = address
            && has_first_value
            && (known.is_none() || kind != Space::Input)
        {
            self.unfilled.push((buffer, of, cursor));
        }
        if is_internal && !kind.starts_undefined() && matches!(self.role, Role::Source) {
            self.launch.internal_globals.push(name.text.into());
        }
        self.launch.shared.insert(key, address);
        Ok(*self.globals.entry(name.text).or_insert(address))
    }

    /// The first few globals that any module may write. A target has those of its source.
    pub fn exposed_globals(&mut self) -> Vec<Location> {
        if let Some(known) = &self.launch.exposed {
            return known.clone();
        }
        let module = self.module;
        let is_exposed = |&position: &usize| {
            let words = Attributes::before_type(&mut module.cursor(position)).unwrap_or_default();
            words.has("global")
                && !words.has_any(&[
                    "internal",
                    "private",
                    "appending",
                    "linkonce",
                    "linkonce_odr",
                    "available_externally",
                ])
        };
        let mut positions: Vec<usize> = module.globals.values().copied().filter(is_exposed).collect();
        positions.sort_unstable();
        let start = |position: usize| {
            // The name comes before the `=`.
            let Ok(Operand::Address(buffer)) = self.global(module.cursor(position - 2).peek()) else { return None };
            let width = 8 << self.launch.interface.buffers[buffer].bytes(1).min(8).ilog2();
            Some(Location { width, ..Location::word(buffer, 0) })
        };
        let exposed: Vec<Location> = positions.into_iter().take(EXPOSED).filter_map(start).collect();
        self.launch.exposed.insert(exposed).clone()
    }

    /// Reads the first value of each global that was mentioned, which may mention more.
    pub fn fill_globals(&mut self) -> Read<()> {
        self.code.folds_addresses.set(true);
        while let Some((buffer, of, mut cursor)) = self.unfilled.pop() {
            let mut bytes = vec![0; (of.size(cursor.peek())? as usize).next_multiple_of(4)];
            self.initializer(&of, &mut cursor, &mut bytes)?;
            bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| (last + 1).next_multiple_of(4)));
            let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            self.launch.interface.buffers[buffer].initial = words.collect();
        }
        if let Role::Target(source) = self.role {
            let is_gone = |name: &&String| !self.module.globals.contains_key(name.as_str());
            let is_written = |name: &&String| {
                let address = source.shared.get(&format!("@{}", readable(name)));
                matches!(address, Some(&Operand::Address(id)) if source.interface.buffers[id].space.is_observed())
            };
            let is_replaced = |name: &&String| {
                let key = format!("@{}", readable(name));
                is_gone(name) || source.shared.get(&key) != self.launch.shared.get(&key)
            };
            if let Some(name) = source.internal_globals.iter().filter(is_written).find(is_replaced) {
                self.doubt(|| format!("the pass removed or changed the internal global `@{name}`, as it may"));
            }
        }
        Ok(())
    }

    /// Writes the constant at `cursor` to the start of `bytes`. This recurses on the type, whose depth is bounded.
    fn initializer(&mut self, of: &Type, cursor: &mut Cursor<'m>, bytes: &mut [u8]) -> Read<()> {
        let first = cursor.peek();
        if first.is("undef") || first.is("poison") {
            self.doubt(|| format!("a global's first value is partly undefined (line {})", first.line));
        }
        if cursor.eat("zeroinitializer") || cursor.eat("undef") || cursor.eat("poison") {
            return Ok(());
        }
        if cursor.eat("c") {
            let text = unescape(cursor.of_kind(Kind::Text, "a string")?.text);
            bytes.get_mut(..text.len()).ok_or_else(|| another_type(first))?.copy_from_slice(&text);
            return Ok(());
        }
        if matches!(of.shape, Shape::Array(..) | Shape::Struct(_)) {
            let packed = cursor.eat("<");
            let open = cursor.peek();
            cursor.expect(if matches!(of.shape, Shape::Array(..)) { "[" } else { "{" })?;
            let mut index = 0;
            while cursor.next_item(closing(open))? {
                let (offset, member) = of.member(index, cursor.peek())?;
                self.module.read_type(cursor)?;
                self.initializer(&member, cursor, &mut bytes[offset as usize..])?;
                index += 1;
            }
            if packed {
                cursor.expect(">")?;
            }
            return Ok(());
        }
        for ((bit, scalar), part) in of.fields(first)?.into_iter().zip(self.value(of, cursor)?) {
            let bits = self.code.literal(part).ok_or_else(|| unsupported(first, "this first value of a global"))?;
            for offset in (0..u64::from(scalar.width)).filter(|offset| bits >> offset & 1 == 1) {
                bytes[(bit + offset) as usize / 8] |= 1 << ((bit + offset) % 8);
            }
        }
        Ok(())
    }
}
