//! Values that the user fixes, which every input then has.

use std::str::FromStr;

use crate::kernel::{ArgId, ArgKind, ArgValue, Buffer, BufferId, Interface, Size, Space, limits, low_bits};

/// `name=1,2,3`, or for a buffer also `name[64]` and `name[64]=1,2,3`.
#[derive(Clone, Debug, PartialEq)]
pub struct Pin {
    pub name: String,
    words: Option<u64>,
    values: Vec<Literal>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Literal {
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

    /// Whether `width` bits hold it, signed or unsigned.
    fn fits(self, width: u8) -> bool {
        match self {
            Literal::Integer(bits) => bits <= low_bits(width) || bits >= !(low_bits(width) >> 1),
            Literal::Float(_) => width == 32 || width == 64,
        }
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
    pub fn new(name: &str, values: &[u64]) -> Pin {
        Pin { name: name.into(), words: None, values: values.iter().copied().map(Literal::Integer).collect() }
    }

    pub fn has_values(&self) -> bool {
        !self.values.is_empty()
    }

    /// The argument that it names. `argN` is parameter N, whatever else that is called.
    pub fn argument(&self, input: &Interface) -> Option<ArgId> {
        let by_position = || {
            let position: u32 = self.name.strip_prefix("arg")?.parse().ok()?;
            let has_parameters = input.arguments.iter().any(|argument| argument.parameter.is_some());
            match has_parameters {
                true => input.arguments.position(|argument| argument.parameter == Some(position)),
                false => input.arguments.indices().nth(position as usize),
            }
        };
        let id = input.argument_named(&self.name).or_else(by_position)?;
        (!matches!(input.arguments[id].kind, ArgKind::Launch(_))).then_some(id)
    }

    /// The buffer that it names, or that belongs to the argument that it names.
    pub fn buffer(&self, input: &Interface) -> Option<BufferId> {
        input.buffer_named(&self.name).or_else(|| {
            let argument = &input.arguments[self.argument(input)?];
            match (argument.kind, &argument.value) {
                // An input may have made it point elsewhere.
                (ArgKind::Pointer { .. }, _) => input.buffer_named(&argument.name),
                (_, &ArgValue::Pointer(buffer)) => Some(buffer),
                _ => None,
            }
        })
    }

    /// Whether it names anything of `input`, or why it cannot be obeyed there.
    pub fn applies_to(&self, input: &Interface) -> Result<bool, String> {
        let name = &self.name;
        let width = match (self.buffer(input), self.argument(input)) {
            (None, None) => return Ok(false),
            (Some(buffer), _) => {
                if self.has_values() && input.buffers[buffer].space.starts_undefined() {
                    return Err(format!("`{name}` starts undefined, and takes only a size"));
                } else if self.words.is_some_and(|words| words < self.values.len() as u64) {
                    return Err(format!("`{name}` is given more values than words"));
                }
                32
            }
            (None, Some(argument)) => {
                let argument = &input.arguments[argument];
                if self.words.is_some() {
                    return Err(format!("`{name}` is a number, and has no size"));
                } else if self.values.len() > 1 && matches!(argument.value, ArgValue::Uniform(_)) {
                    return Err(format!("`{name}` is the same in every lane, and takes one value"));
                }
                argument.width
            }
        };
        if !self.values.iter().all(|value| value.fits(width)) {
            return Err(format!("a value for `{name}` does not fit its {width} bits"));
        }
        let mut pinned = input.clone();
        self.apply(&mut pinned, 0);
        pinned.verify().map(|()| true).map_err(|error| format!("with this `{name}`, {error}"))
    }

    /// Undoes any change that `input` has over `pinned` in what this pins.
    pub fn restore(&self, input: &mut Interface, pinned: &Interface) {
        if let Some(id) = self.buffer(pinned)
            && self.has_values()
        {
            input.buffers[id].clone_from(&pinned.buffers[id]);
        }
        if let Some(id) = self.argument(pinned) {
            input.arguments[id].clone_from(&pinned.arguments[id]);
        }
    }

    /// A per-lane argument takes the values in turn, lane 0 the one at `first`.
    pub fn apply(&self, input: &mut Interface, first: usize) {
        let buffer = self.buffer(input);
        if let Some(buffer) = buffer {
            self.apply_to_buffer(input, buffer);
        }
        let Some(id) = self.argument(input) else { return };
        let argument = &mut input.arguments[id];
        let values = self.values.iter().cycle().skip(first % self.values.len().max(1));
        let mut values = values.map(|value| value.bits(argument.width));
        match (&mut argument.value, buffer) {
            (ArgValue::PerLane(lanes), _) => *lanes = values.take(input.lanes as usize).collect(),
            (pointer, Some(buffer)) if argument.width == 64 => *pointer = ArgValue::Pointer(buffer),
            (ArgValue::Uniform(value), _) => *value = values.next().unwrap_or(*value),
            _ => {}
        }
        // What the user gave is neither poison nor `undef`.
        if let Some(flag) = input.arguments.get_mut(id + 1).filter(|next| next.kind == ArgKind::Definedness) {
            flag.value = if let ArgValue::PerLane(_) = flag.value {
                ArgValue::PerLane(Vec::new())
            } else {
                ArgValue::Uniform(0)
            };
        }
    }

    fn apply_to_buffer(&self, input: &mut Interface, id: BufferId) {
        let buffer = &mut input.buffers[id];
        let listed = 4 * self.values.len() as u64;
        if let Some(words) = self.words {
            // A size that the user gave can be overrun.
            (buffer.size, buffer.placement.sparse) = (Size::Bytes(4 * words), None);
        } else if let Some(sparse) = &mut buffer.placement.sparse {
            // The listed words go at its start, wherever it has grown to, and all others are 0.
            (sparse.spans, sparse.image) = Default::default();
            buffer.store_also(Some(0..listed.max(Buffer::FIRST_BYTES) as i64), |_| None);
        } else if buffer.bytes(input.lanes) < listed {
            buffer.size = Size::Bytes(listed);
        }
        if self.has_values() {
            // The launch gives an input's contents to a compiler's output too.
            if matches!(buffer.space, Space::Global | Space::Constant) {
                buffer.space = Space::Input;
            }
            buffer.placement.purpose = Default::default();
            buffer.initial = self.values.iter().map(|value| value.bits(32) as u32).collect();
        }
    }
}
