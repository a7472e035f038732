//! Values that the user fixes, which every input then has.

use std::str::FromStr;

use crate::kernel::{ArgValue, Interface, Size, Space, limits, low_bits};

/// `name=1,2,3`, or for a buffer also `name[64]` and `name[64]=1,2,3`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub name: String,
    words: Option<u64>,
    pub values: Vec<Literal>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(u64),
    Float(f64),
}

impl Literal {
    fn parse(text: &str) -> Option<Literal> {
        let integer = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => text.parse().ok().or(text.parse::<i64>().ok().map(|signed| signed as u64)),
        };
        let is_whole = text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        integer.map(Literal::Integer).or(text.parse().ok().filter(|_| !is_whole).map(Literal::Float))
    }

    fn bits(self, width: u8) -> u64 {
        low_bits(width)
            & match self {
                Literal::Integer(bits) => bits,
                Literal::Float(value) if width == 64 => value.to_bits(),
                Literal::Float(value) => (value as f32).to_bits().into(),
            }
    }
}

impl FromStr for Pin {
    type Err = String;

    fn from_str(text: &str) -> Result<Pin, String> {
        let (target, values) = text.rsplit_once('=').unwrap_or((text, ""));
        let sized = target.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
        let most = limits::MEMORY_BYTES / 4 / u64::from(limits::LANES);
        let words = sized.map(|(_, words)| words.parse().ok().filter(|words| (1..=most).contains(words)));
        let words = words.map(|words| words.ok_or(format!("a buffer has 1 to {most} words"))).transpose()?;
        let values = values.split(',').map(str::trim).filter(|value| !value.is_empty());
        let values =
            values.map(|value| Literal::parse(value).ok_or(format!("`{value}` is no number of up to 64 bits")));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        if values.is_empty() && words.is_none() {
            return Err("give NAME=VALUE, NAME=VALUE,VALUE,… or NAME[WORDS]".into());
        }
        Ok(Pin { name: sized.map_or(target, |(name, _)| name).trim_start_matches('%').into(), words, values })
    }
}

impl Pin {
    pub fn applies_to(&self, input: &Interface) -> bool {
        input.argument_named(&self.name).is_some() || input.buffer_named(&self.name).is_some()
    }

    /// Undoes any change that `input` has over `pinned` in what this pins.
    pub fn restore(&self, input: &mut Interface, pinned: &Interface) {
        if let Some(id) = pinned.buffer_named(&self.name).filter(|_| !self.values.is_empty()) {
            input.buffers[id].clone_from(&pinned.buffers[id]);
        }
        if let Some(id) = pinned.argument_named(&self.name) {
            input.arguments[id].clone_from(&pinned.arguments[id]);
        }
    }

    /// A per-lane argument takes the values in turn, lane 0 the one at `first`.
    pub fn apply(&self, input: &mut Interface, first: usize) {
        let buffer = input.buffer_named(&self.name);
        if let Some(buffer) = buffer.map(|id| &mut input.buffers[id]) {
            let listed = Size::Bytes(buffer.bytes(input.lanes).max(4 * self.values.len() as u64));
            let is_short = buffer.bytes(input.lanes) < 4 * self.values.len() as u64;
            buffer.size =
                self.words.map(|words| Size::Bytes(4 * words)).or(is_short.then_some(listed)).unwrap_or(buffer.size);
            if !self.values.is_empty() {
                // The launch gives an input's contents to a compiler's output too.
                buffer.space = if buffer.space == Space::Global { Space::Input } else { buffer.space };
                buffer.initial = self.values.iter().map(|value| value.bits(32) as u32).collect();
            }
        }
        let Some(argument) = input.argument_named(&self.name).map(|id| &mut input.arguments[id]) else { return };
        let values =
            self.values.iter().cycle().skip(first % self.values.len().max(1)).map(|value| value.bits(argument.width));
        match (&mut argument.value, buffer) {
            (ArgValue::PerLane(lanes), _) => *lanes = values.take(input.lanes as usize).collect(),
            (pointer, Some(buffer)) if argument.width == 64 => *pointer = ArgValue::Pointer(buffer),
            (ArgValue::Uniform(value), _) => {
                *value = self.values.first().map_or(*value, |first| first.bits(argument.width))
            }
            _ => {}
        }
    }
}
