//! Globals, each a buffer from its first mention on.
//!
//! One that other modules can write is an input, and so is one that its own module writes, since the function may have
//! been called before. A compiler's input and output share a buffer wherever both mean the same global by it. A
//! constant whose address does not count is known by its contents, since a pass may rename or merge those.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::attributes::Attributes;
use super::convention::too_much_memory;
use super::lex::{Cursor, Token, readable};
use super::memory::NARROW_BYTES;
use super::mentions::globals_in;
use super::module::Module;
use super::objects::{Object, Storage};
use super::reader::Reader;
use super::types::{Scalar, Shape, Type};
use super::{Read, Role, Use, unsupported};
use crate::kernel::{Buffer, BufferId, Exposure, Purpose, Size, Space, limits};

#[derive(Default)]
pub struct Globals<'m> {
    mentioned: FxHashMap<&'m str, BufferId>,
    /// Those whose first values hold addresses. They are read last, since they may mention one another.
    unfilled: Vec<(BufferId, Global<'m>)>,
    /// The first array whose size the launch gives. All of those are one piece of shared memory.
    dynamic_shared: Option<String>,
    /// Whether a first value is being read, where an address is a number.
    pub is_in_initializer: bool,
}

/// A global's definition or declaration.
pub struct Global<'m> {
    pub name: &'m Token<'m>,
    pub words: Attributes<'m>,
    pub of: Type,
    /// Its first value, unless it is only declared.
    pub value: Option<Cursor<'m>>,
    /// Its type and its first value.
    pub text: &'m [Token<'m>],
    pub stated_align: Option<u64>,
    space: u32,
}

impl Global<'_> {
    pub fn is_internal(&self) -> bool {
        self.words.has_any(&["internal", "private"])
    }

    /// `None` if only another module or the launch knows it.
    pub fn bytes(&self) -> Option<u64> {
        match self.of.size(self.name) {
            Ok(bytes) if bytes > 0 || (self.value.is_some() && self.space != 3) => Some(bytes),
            _ => None,
        }
    }

    fn align(&self) -> u64 {
        self.stated_align.unwrap_or(match (self.value, self.bytes()) {
            (None, _) => self.of.align,
            // LLVM gives a large global that it defines at least this much.
            (_, Some(17..)) => self.of.preferred_align().max(16),
            _ => self.of.preferred_align(),
        })
    }
}

impl Module<'_> {
    pub(super) fn global(&self, name: &str) -> Read<Option<Global<'_>>> {
        let Some(places) = self.globals.get(name) else { return Ok(None) };
        // The name comes before the `=`.
        let (name, mut cursor) = (self.cursor(places.start - 2).peek(), self.cursor(places.start));
        let words = Attributes::before_type(&mut cursor)?;
        if words.has_any(&["alias", "ifunc", "extern_weak"]) {
            return Err(unsupported(name, "a global that is an alias or weak"));
        }
        let (start, of) = (cursor, self.read_type(&mut cursor)?);
        let value = (!words.has("external")).then_some(cursor);
        while cursor.position < places.end && !cursor.peek().is(",") {
            cursor.skip()?;
        }
        let (text, stated_align) = (start.up_to(cursor.position), self.trailer(&mut cursor)?.align());
        let space = words.number("addrspace").unwrap_or(0) as u32;
        Ok(Some(Global { name, words, of, value, text, stated_align, space }))
    }
}

fn known_size(buffer: &Buffer) -> Option<u64> {
    buffer.placement.sparse.as_ref().map_or(Some(buffer.bytes(1)), |sparse| sparse.bytes)
}

fn has_same_contents(a: &Buffer, b: &Buffer) -> bool {
    a.initial == b.initial && a.placement.sparse == b.placement.sparse
}

impl<'m> Reader<'m> {
    pub fn global(&mut self, name: &'m Token<'m>) -> Read<BufferId> {
        if let Some(&known) = self.globals.mentioned.get(name.text) {
            return Ok(known);
        }
        let id = match self.module.global(name.text)? {
            Some(global) => self.add_global(global, name)?,
            None => self.function_address(name)?,
        };
        if let Some(bytes) = known_size(&self.convention.interface.buffers[id]) {
            self.objects.entry(id).or_insert(Object::new(Storage::Global, bytes));
        }
        self.globals.mentioned.insert(name.text, id);
        Ok(id)
    }

    /// A function's address is that of a constant with nothing in it.
    fn function_address(&mut self, name: &'m Token<'m>) -> Read<BufferId> {
        let function = readable(name.text);
        if !self.module.functions.contains_key(&function) {
            return Err(name.error(format!("there is no global `@{}`", name.text)).into());
        }
        if !self.role.owns_memory() || self.module.linkage(&function) == "extern_weak" {
            return Err(unsupported(name, "the address of a function"));
        }
        let make = |key: &str| Buffer::new(key, Space::Constant, Size::Bytes(0));
        let id = self.convention.shared_buffer(&format!("@{function}"), name, make)?;
        if matches!(self.role, Role::Before(..)) && self.module.is_discardable(&function) {
            self.convention.internals.push((name.text.into(), id));
        }
        Ok(id)
    }

    /// Who sees `global`, and what it stands for. `known` is the source's buffer of that name.
    fn kind_of(&self, global: &Global, known: Option<&Buffer>) -> (Space, Purpose) {
        let (words, is_constant) = (&global.words, global.words.has("constant"));
        let may_be_replaced = self.role.is_paired() && words.has_any(&["weak", "linkonce"]);
        if global.space == 3 {
            return (if self.convention.is_kernel { Space::Shared } else { Space::Input }, Purpose::Plain);
        }
        if is_constant {
            let is_known = global.value.is_some() && !words.has("externally_initialized") && !may_be_replaced;
            return (if is_known { Space::Constant } else { Space::Input }, Purpose::Plain);
        }
        if !global.is_internal() {
            // A GPU's other address spaces are memories of their own.
            return (Space::Input, if global.space <= 1 { Purpose::Exported } else { Purpose::Plain });
        }
        let is_written = || self.module.is_written(global.name.text);
        match self.role {
            _ if words.has("externally_initialized") => (Space::Input, Purpose::Plain),
            // An output that has lost its stores still has the source's state.
            Role::After(_) if known.is_some_and(|known| known.placement.purpose == Purpose::State) => {
                (Space::Input, Purpose::State)
            }
            Role::Before(..) | Role::Alone(Use::Run) if is_written() => (Space::Input, Purpose::State),
            Role::Before(..) | Role::After(_) if !is_written() => (Space::Constant, Purpose::Plain),
            _ => (Space::Global, Purpose::Plain),
        }
    }

    /// The buffer that `global` would have if it shared none. Also says whether its first value is still to be read.
    fn buffer_for(&mut self, global: &Global<'m>, key: &str, at: &Token) -> Read<(Buffer, bool)> {
        let known = self.convention.buffers.get(key).map(|&id| &self.convention.interface.buffers[id]);
        let ((space, purpose), bytes) = (self.kind_of(global, known), global.bytes());
        let mut align = global.align();
        // A pass may raise the alignment of a global that it defines.
        if let (Role::Before(output, _), Some(_)) = (self.role, global.value)
            && let Ok(Some(theirs)) = output.global(global.name.text)
        {
            align = align.max(theirs.align());
        }
        // Code casts shared arrays to wider types, and where they lie is only our guess.
        if space == Space::Shared && matches!(self.role, Role::Alone(Use::Run)) {
            align = align.max(16);
        }
        let (size, skew) = (bytes.unwrap_or(0), self.skew(align));
        if self.module.layout.pointer_width(global.space.into()) == 32 && size + u64::from(skew) >= NARROW_BYTES {
            return Err(unsupported(at, format!("a 32-bit pointer to {NARROW_BYTES} bytes or more")));
        }
        if size >> 38 != 0 || (self.role.is_translated() && size > limits::MEMORY_BYTES) {
            return Err(too_much_memory(at));
        }
        let has_value = global.value.is_some() && global.space != 3;
        let is_unfilled = has_value && globals_in(global.text).next().is_some();
        let mut buffer = match bytes {
            None => Buffer::guessed(key, space),
            Some(bytes) if space == Space::Shared => Buffer::new(key, space, Size::Bytes(bytes)),
            Some(bytes) if has_value && !is_unfilled => Buffer::with_image(key, space, bytes, self.image(global)?),
            Some(bytes) => Buffer::with_image(key, space, bytes, Default::default()),
        };
        let placement = &mut buffer.placement;
        (placement.skew, placement.purpose) = (skew, purpose);
        placement.dynamic_from = (space == Space::Shared && bytes.is_none()).then_some(0);
        placement.is_read_only =
            space == Space::Input && (global.words.has("constant") || self.is_constant_space(global.space));
        placement.is_writable = !placement.is_read_only;
        placement.exposure = match purpose {
            // A digest has to cover the same buffers on both sides.
            _ if matches!(self.role, Role::After(_)) => Exposure::Hidden,
            Purpose::Exported => Exposure::Open,
            Purpose::State => Exposure::Readable,
            _ => Exposure::Hidden,
        };
        Ok((buffer, is_unfilled))
    }

    fn add_global(&mut self, global: Global<'m>, at: &Token) -> Read<BufferId> {
        self.spend(global.text.len(), at)?;
        let is_local = format!("has `@{}` as thread-local", global.name.text);
        if global.words.has("thread_local") {
            if !self.role.is_paired() {
                return Err(unsupported(at, "a thread-local global"));
            }
            self.excuse("all lanes share what is thread-local");
            self.claim(is_local);
        } else if self.convention.claims.contains(&is_local) {
            self.leave_unchecked(format!("only the source {is_local}"));
        }
        let mut name = format!("@{}", readable(global.name.text));
        // A pass makes an `i1` of an internal global that only ever has two values. That is another global.
        if global.is_internal() && matches!(global.of.shape, Shape::Scalar(Scalar { width: 1, .. })) {
            name += ".i1";
        }
        if global.space == 3 && global.bytes().is_none() && self.convention.is_kernel {
            name = self.globals.dynamic_shared.get_or_insert(name).clone();
        }
        let (mut buffer, is_unfilled) = self.buffer_for(&global, &name, at)?;
        let is_output = matches!(self.role, Role::After(_));
        let is_own_value = global.is_internal()
            && !is_unfilled
            && (buffer.space == Space::Constant || buffer.placement.purpose == Purpose::State);

        let mut keys = vec![name];
        let is_anonymous = global.words.has_any(&["unnamed_addr", "local_unnamed_addr"]);
        if self.role.is_paired() && is_own_value && buffer.space == Space::Constant && (is_anonymous || is_output) {
            let contents = format!(
                "contents {}",
                FxBuildHasher.hash_one((&buffer.initial, buffer.size, &buffer.placement.sparse))
            );
            keys = if is_output { vec![keys.remove(0), contents] } else { vec![contents] };
        }
        let buffers = &self.convention.interface.buffers;
        let known: Vec<BufferId> = keys.iter().filter_map(|key| self.convention.buffers.get(key).copied()).collect();
        let is_alike = |known: &Buffer| {
            (known.space, known.placement.purpose, known.placement.is_read_only, known_size(known))
                == (buffer.space, buffer.placement.purpose, buffer.placement.is_read_only, known_size(&buffer))
                && (!is_own_value || has_same_contents(known, &buffer))
        };
        // What is only declared has the source's alignment, whatever the output says.
        let is_aligned = |known: &Buffer| {
            global.value.is_none() || known.placement.skew.trailing_zeros() >= buffer.placement.skew.trailing_zeros()
        };
        let shared = known.iter().copied().find(|&id| is_alike(&buffers[id]) && is_aligned(&buffers[id]));

        let id = match shared {
            Some(id) if buffer.space == Space::Input => id,
            Some(id) => {
                // Each side has its own first value there.
                let theirs = &mut self.convention.interface.buffers[id];
                (buffer.name, buffer.placement.skew) = (theirs.name.clone(), theirs.placement.skew);
                *theirs = buffer;
                id
            }
            None => {
                let is_changed = !global.is_internal() && !known.is_empty();
                if is_output && (is_changed || known.iter().any(|&id| is_alike(&buffers[id]))) {
                    self.excuse(format!("the pass changed the definition of `{}`", buffer.name));
                }
                if is_changed {
                    self.leave_unchecked(format!(
                        "the size or the kind of `{}` has changed, and other modules can name it",
                        buffer.name
                    ));
                }
                if is_output && buffer.placement.purpose == Purpose::State {
                    (buffer.space, buffer.placement.purpose) = (Space::Global, Purpose::Plain);
                }
                let id = self.convention.add_buffer(buffer, at)?;
                if !is_output {
                    self.convention.buffers.insert(keys.remove(0), id);
                }
                id
            }
        };
        let space = self.convention.interface.buffers[id].space;
        // The back end gathers a module's shared variables into one, whatever their linkage.
        let may_go = global.is_internal() || (global.space == 3 && global.value.is_some());
        if may_go && (space.is_observed() || is_unfilled) && matches!(self.role, Role::Before(..)) {
            self.convention.internals.push((global.name.text.into(), id));
        }
        if is_unfilled && !(shared.is_some() && space == Space::Input) {
            self.globals.unfilled.push((id, global));
        }
        Ok(id)
    }

    /// Reads the first values that hold addresses, which may mention more globals.
    pub fn fill_globals(&mut self) -> Read<()> {
        while let Some((id, global)) = self.globals.unfilled.pop() {
            let image = self.image(&global)?;
            let buffer = &mut self.convention.interface.buffers[id];
            let filled = Buffer::with_image("", buffer.space, global.bytes().unwrap_or(0), image);
            (buffer.initial, buffer.size, buffer.placement.sparse) =
                (filled.initial, filled.size, filled.placement.sparse);
        }
        if let Role::After(source) = self.role {
            for (name, id) in &source.internals {
                let exists = self.module.globals.contains_key(name.as_str())
                    || self.module.functions.contains_key(&readable(name));
                if !exists || self.globals.mentioned.get(name.as_str()).is_some_and(|own| own != id) {
                    self.excuse(format!("the pass removed or changed the internal global `@{name}`, as it may"));
                }
            }
        }
        Ok(())
    }
}
