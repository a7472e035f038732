//! Where a shader finds the buffers and arguments of its source.
//!
//! A source that was read from SPIR-V has those places in its names. Any other gets them in the order of its
//! parameters: bindings 0, 1, 2… of set 0, and push constants one after the other.

use super::parameters::{Parameter, parameters};
use crate::kernel::{ArgId, ArgKind, BufferId, Interface};

/// A slot in a descriptor set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub set: u32,
    pub number: u32,
}

impl Binding {
    /// What a shader's buffer is called.
    pub fn name(self) -> String {
        match self.set {
            0 => format!("binding{}", self.number),
            set => format!("set{set}.binding{}", self.number),
        }
    }

    fn named(name: &str) -> Option<Binding> {
        let (set, rest) = name.split_once('.').unwrap_or(("set0", name));
        let (set, number) = (set.strip_prefix("set")?.parse().ok()?, rest.strip_prefix("binding")?.parse().ok()?);
        Some(Binding { set, number })
    }
}

#[derive(Default)]
pub struct Layout {
    pub buffers: Vec<(Binding, BufferId)>,
    /// Each with its offset in bytes.
    pub push_constants: Vec<(u32, ArgId)>,
    /// Whether the source is no shader, so that its parameters were given their places here.
    pub is_by_order: bool,
}

impl Layout {
    pub fn of(source: &Interface) -> Layout {
        Layout::by_names(source).unwrap_or_else(|| Layout::by_order(source))
    }

    fn by_names(source: &Interface) -> Option<Layout> {
        let mut layout = Layout::default();
        for parameter in parameters(source) {
            match parameter {
                Parameter::Buffer(id) => layout.buffers.push((Binding::named(&source.buffers[id].name)?, id)),
                Parameter::Argument(id) => {
                    let argument = &source.arguments[id];
                    // These are inputs too, but the driver gives them.
                    if matches!(argument.kind, ArgKind::Group(_)) || argument.name.ends_with(".length") {
                        continue;
                    }
                    layout.push_constants.push((argument.name.strip_prefix("push")?.parse().ok()?, id));
                }
            }
        }
        Some(layout)
    }

    fn by_order(source: &Interface) -> Layout {
        let (mut layout, mut end) = (Layout { is_by_order: true, ..Layout::default() }, 0u32);
        for parameter in parameters(source) {
            match parameter {
                Parameter::Buffer(id) => {
                    layout.buffers.push((Binding { set: 0, number: layout.buffers.len() as u32 }, id));
                }
                Parameter::Argument(id) => {
                    let bytes = if source.arguments[id].width > 32 { 8 } else { 4 };
                    let offset = end.next_multiple_of(bytes);
                    layout.push_constants.push((offset, id));
                    end = offset + bytes;
                }
            }
        }
        layout
    }

    pub fn buffer(&self, binding: Binding) -> Option<BufferId> {
        self.buffers.iter().find(|&&(other, _)| other == binding).map(|&(_, id)| id)
    }

    pub fn push_constant(&self, offset: u32) -> Option<ArgId> {
        self.push_constants.iter().find(|&&(other, _)| other == offset).map(|&(_, id)| id)
    }
}
