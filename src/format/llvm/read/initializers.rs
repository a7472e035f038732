//! The first values of globals: as the words that are not 0, and as something that a pass has to keep.

use std::collections::BTreeMap;

use super::globals::Global;
use super::lex::{Cursor, Kind, readable, unescape};
use super::module::Module;
use super::reader::Reader;
use super::types::{Shape, Type};
use super::values::{another_type, closing};
use super::{Function, Read, Refusal, Role, unsupported};
use crate::kernel::{Buffer, Line, Space, low_bits};
use crate::lift::{Build, Code};

/// The words that are not 0, by their index.
type Image = BTreeMap<i64, u32>;

fn write_bits(image: &mut Image, first_bit: u64, bits: u64) {
    let mut rest = u128::from(bits) << (first_bit % 32);
    for index in (first_bit / 32) as i64.. {
        if rest == 0 {
            return;
        }
        if rest as u32 != 0 {
            *image.entry(index).or_default() |= rest as u32;
        }
        rest >>= 32;
    }
}

impl<'m> Reader<'m> {
    pub fn image(&mut self, global: &Global<'m>) -> Read<Image> {
        let (mut image, Some(mut cursor)) = (Image::new(), global.value) else { return Ok(Image::new()) };
        let outer = std::mem::replace(&mut self.globals.is_in_initializer, true);
        self.initializer(&global.of, &mut cursor, 0, &mut image)?;
        self.globals.is_in_initializer = outer;
        Ok(image)
    }

    /// Writes the constant at `cursor` to `image`, from byte `start` on. This recurses on the type, whose depth is bounded.
    fn initializer(&mut self, of: &Type, cursor: &mut Cursor<'m>, start: u64, image: &mut Image) -> Read<()> {
        let first = cursor.peek();
        if first.is("undef") || first.is("poison") {
            self.excuse(format!("a global's first value is partly undefined (line {})", first.line));
        }
        if cursor.eat("zeroinitializer") || cursor.eat("undef") || cursor.eat("poison") {
            return Ok(());
        }
        if cursor.eat("c") {
            let text = unescape(cursor.of_kind(Kind::Text, "a string")?.text);
            if text.len() as u64 > of.size(first)? {
                return Err(another_type(first));
            }
            for (offset, byte) in (start..).zip(text) {
                write_bits(image, 8 * offset, byte.into());
            }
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
                self.initializer(&member, cursor, start + offset, image)?;
                index += 1;
            }
            if packed {
                cursor.expect(">")?;
            }
            return Ok(());
        }
        for ((bit, scalar), part) in of.fields(first)?.into_iter().zip(self.value(of, cursor)?) {
            let bits =
                self.code.literal_bits(part).ok_or_else(|| unsupported(first, "this first value of a global"))?;
            write_bits(image, 8 * start + bit, bits & low_bits(scalar.width));
        }
        Ok(())
    }
}

impl Global<'_> {
    /// Whether other modules rely on this definition.
    fn is_exported(&self) -> bool {
        let is_discardable = self.words.has_any(&["linkonce", "linkonce_odr", "available_externally", "appending"]);
        self.value.is_some() && !self.is_internal() && !is_discardable
    }

    fn is_less_aligned_than(&self, other: &Global) -> bool {
        self.stated_align.zip(other.stated_align).is_some_and(|(ours, theirs)| ours < theirs)
    }

    fn has_undefined_parts(&self) -> bool {
        self.text.iter().any(|token| token.is("undef") || token.is("poison"))
    }
}

impl Module<'_> {
    /// The exported globals whose definitions read otherwise in `output`.
    pub fn changed_globals(&self, output: &Module) -> Vec<String> {
        let mut changed = Vec::new();
        for name in self.globals.keys() {
            let Ok(Some(ours)) = self.global(name) else { continue };
            let is_kept = |theirs: Global| {
                ours.text.iter().map(|token| token.text).eq(theirs.text.iter().map(|token| token.text))
                    && ours.words.has("constant") == theirs.words.has("constant")
                    && !theirs.is_less_aligned_than(&ours)
            };
            if ours.is_exported() && !output.global(name).ok().flatten().is_some_and(is_kept) {
                changed.push(readable(name));
            }
        }
        changed
    }

    fn definition(&self, name: &str) -> Read<Global<'_>> {
        let spelling = self.globals.keys().find(|key| readable(key) == name);
        match self.global(spelling.unwrap_or(&name))? {
            Some(global) if global.value.is_some() => Ok(global),
            _ => Err(Refusal::Unsupported {
                line: Line::default(),
                message: format!("there is no definition of `@{name}`"),
            }),
        }
    }

    /// A function that does nothing, and whose observed memory starts as the global `name` does. `original` is the
    /// compiler's input, if this is its output.
    pub fn first_value(&self, name: &str, role: Role, original: Option<&Module>) -> Read<Function> {
        let (code, global, title) = (Code::new(false), self.definition(name)?, format!("@{name}"));
        let mut reader = Reader::new(self, &code, role, &title, global.name)?;
        reader.convention.is_kernel = false;
        let bytes = global.of.size(global.name)?;
        let make = |_: &str| Buffer::with_image(title.as_str(), Space::Global, bytes, Image::new());
        let id = reader.convention.shared_buffer("first value", global.name, make)?;
        let mut buffer = Buffer::with_image(title.as_str(), Space::Global, bytes, reader.image(&global)?);
        reader.fill_globals()?;
        if let (Some(original), Role::After(source)) = (original, role) {
            let theirs = original.definition(name)?;
            if theirs.bytes() != global.bytes() {
                buffer = source.interface.buffers[id].clone();
                reader.leave_unchecked("its size has changed, and other modules can name it");
            }
            if theirs.words.has("constant") != global.words.has("constant") || global.is_less_aligned_than(&theirs) {
                reader.leave_unchecked(
                    "its alignment or whether it is constant has changed, and other modules can name it",
                );
            }
            if global.has_undefined_parts() && !theirs.has_undefined_parts() {
                reader.leave_unchecked("only in the output is its first value partly undefined");
            }
        }
        reader.convention.interface.buffers[id] = buffer;
        reader.finish(global.name)
    }
}

/// Makes sure that the first difference between two first values is among the stored parts of a large global.
pub fn store_first_difference(ours: &mut Buffer, theirs: &mut Buffer) {
    let (Some(a), Some(b)) = (&ours.placement.sparse, &theirs.placement.sparse) else { return };
    let differing = a.image.keys().chain(b.image.keys()).filter(|index| a.image.get(index) != b.image.get(index));
    if let Some(&index) = differing.min() {
        for buffer in [ours, theirs] {
            buffer.store_also(Some(4 * index..4 * index + 4), |_| None);
        }
    }
}
