//! Gives each variable of a listing a buffer: its source's, so that one address means one place on both sides.

use std::collections::BTreeMap;

use crate::kernel::{Buffer, BufferId, Interface, Operand, Size, Space, limits};

/// A variable as a listing defines it.
#[derive(Clone, Debug, Default)]
pub struct Object {
    pub bytes: u64,
    /// The words that are not 0, by their index.
    pub image: BTreeMap<i64, u32>,
    pub is_read_only: bool,
}

impl Object {
    pub fn append(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if byte != 0 {
                *self.image.entry((self.bytes / 4) as i64).or_default() |= u32::from(byte) << (8 * (self.bytes % 4));
            }
            self.append_zeros(1);
        }
    }

    pub fn append_zeros(&mut self, count: u64) {
        // No address reaches further.
        self.bytes = self.bytes.saturating_add(count).min(1 << 38);
    }

    fn starts_as(&self, buffer: &Buffer, lanes: u32) -> bool {
        if let Some(sparse) = &buffer.placement.sparse {
            let words = sparse.image.iter().filter(|(_, word)| **word != 0);
            return sparse.bytes.is_none_or(|bytes| bytes <= self.bytes) && words.eq(&self.image);
        }
        let words = (0..).zip(buffer.initial.iter().copied()).filter(|&(_, word)| word != 0);
        buffer.bytes(lanes) <= self.bytes && words.eq(self.image.iter().map(|(&index, &word)| (index, word)))
    }
}

/// Adds `buffer` under a name that no other has.
pub fn add_buffer(interface: &mut Interface, mut buffer: Buffer) -> Result<BufferId, String> {
    while interface.buffer_named(&buffer.name).is_some() {
        buffer.name = format!("{}_", buffer.name).into();
    }
    let bytes = interface.memory_bytes().saturating_add(buffer.footprint(interface));
    if bytes > limits::MEMORY_BYTES || interface.buffers.len() >= limits::BUFFERS {
        return Err(format!("`{}`, which takes the memory past its limits,", buffer.name));
    }
    Ok(interface.buffers.push(buffer))
}

/// The buffer that stands for something which is no variable, under the name of `buffer`. An output finds its source's.
pub fn own_buffer(interface: &mut Interface, buffer: Buffer) -> Result<BufferId, String> {
    interface.buffer_named(&buffer.name).map_or_else(|| add_buffer(interface, buffer), Ok)
}

/// The memory in which the blocks of a cooperative launch count their arrivals at a barrier of the grid.
pub fn grid_workspace(interface: &mut Interface) -> Result<Operand, String> {
    interface.launch.is_cooperative = true;
    own_buffer(interface, Buffer::new("grid.workspace", Space::Global, Size::Bytes(8))).map(Operand::Address)
}

/// The memory that a launch gives a block or a lane: `bytes`, and if it `is_open`, as much more as the code needs.
pub fn segment(name: &str, space: Space, bytes: u64, is_open: bool) -> Buffer {
    if !is_open {
        return Buffer::new(name, space, Size::Bytes(bytes));
    }
    let mut buffer = Buffer::guessed(name, space);
    let stored = bytes.min(limits::MEMORY_BYTES).next_multiple_of(4) + Buffer::FIRST_BYTES;
    buffer.store_also(std::iter::once(0..stored as i64), |_| None);
    buffer.placement.dynamic_from = (space == Space::Shared).then_some(bytes);
    buffer
}

/// Whether the launch decides how much shared memory `source` has.
pub fn has_dynamic_shared_memory(source: &Interface) -> bool {
    source.buffers.iter().any(|buffer| buffer.space == Space::Shared && buffer.is_guessed())
}

/// The buffer that `interface` has for a listing's `symbol`. PTX writes `_$_` for a `.`.
pub fn global_named(interface: &Interface, symbol: &str) -> Option<BufferId> {
    let name = format!("@{symbol}");
    interface.buffer_named(&name).or_else(|| interface.buffer_named(&name.replace("_$_", ".")))
}

/// The buffer of the variable `symbol`, which is defined elsewhere if there is no `object`. An error is a noun phrase.
pub fn place_global(
    interface: &mut Interface,
    has_source: bool,
    symbol: &str,
    object: Option<&Object>,
) -> Result<BufferId, String> {
    let (name, known) = (format!("@{symbol}"), global_named(interface, symbol));
    if let Some(id) = known {
        let buffer = &interface.buffers[id];
        if buffer.space.starts_undefined() {
            return Err(format!("`{symbol}`, whose address is left to the linker,"));
        }
        if object.is_none_or(|object| object.starts_as(buffer, interface.lanes)) {
            return Ok(id);
        }
        // A table that differs gets a buffer of its own, and shows in the results. A variable cannot.
        if buffer.space != Space::Constant && !buffer.placement.holds_addresses {
            return Err(format!("`{symbol}`, which starts otherwise than in the source,"));
        }
    }
    let space = match object {
        Some(object) if object.is_read_only || known.is_some() => Space::Constant,
        Some(_) if !has_source => Space::Global,
        _ => return Err(format!("`{symbol}`, which the source does not use,")),
    };
    let Object { bytes, image, .. } = object.cloned().unwrap_or_default();
    let mut buffer = Buffer::with_image(name, space, bytes, image);
    if bytes <= limits::MEMORY_BYTES / 16 {
        buffer.make_dense();
    }
    add_buffer(interface, buffer)
}
