//! Reads and prints the lines above the first block.

use std::fmt::{self, Write};

use rustc_hash::FxHashSet;
use strum::VariantNames;

use super::names::literal;
use super::{Spelling, SyntaxError, Tokens, quoted};
use crate::kernel::{
    ArgValue, Argument, Buffer, BufferId, Dimensions, Ensure, Expect, Interface, LaunchValue, Name, Number, Size,
    Space, Term, Verdict, limits,
};

/// An interface that is being read.
pub(crate) struct Declarations {
    pub interface: Interface,
    given: FxHashSet<(&'static str, Name)>,
}

impl Declarations {
    pub const KEYWORDS: [&str; 12] = [
        "kernel", "lanes", "threads", "groups", "global", "input", "constant", "shared", "private", "arg", "ensure",
        "expect",
    ];

    pub fn new() -> Declarations {
        Declarations { interface: Interface::new("kernel", 32), given: FxHashSet::default() }
    }

    /// Whether the line is a declaration. Its keywords stay free for use as names.
    pub fn starts(tokens: &Tokens) -> bool {
        let first = tokens.peek();
        (Self::KEYWORDS.contains(&first) || first.starts_with("arg.")) && !matches!(tokens.peek_second(), "=" | ":")
    }

    pub fn read(&mut self, tokens: &mut Tokens) -> Result<(), SyntaxError> {
        let start = *tokens;
        let mnemonic = tokens.mnemonic()?;
        match mnemonic.base {
            "kernel" => {
                self.once("the kernel's name", Name::default(), &start)?;
                self.interface.name = tokens.title()?;
            }
            "lanes" => {
                self.once("the number of lanes", Name::default(), &start)?;
                let at = *tokens;
                self.interface.lanes = match u32::try_from(tokens.literal()?) {
                    Ok(lanes @ 1..=limits::LANES) => lanes,
                    _ => return Err(at.error(format!("a warp has 1 to {} lanes", limits::LANES))),
                };
            }
            "threads" => {
                self.once("the number of threads", Name::default(), &start)?;
                let threads = dimensions(tokens)?;
                if threads.count() > limits::THREADS.into() {
                    return Err(start.error(format!("a block has 1 to {} threads", limits::THREADS)));
                }
                self.interface.launch.block = Some(threads);
            }
            "groups" => {
                self.once("the number of groups", Name::default(), &start)?;
                (self.interface.launch.grid, self.interface.launch.runs_grid) = (dimensions(tokens)?, true);
            }
            "arg" => self.argument(tokens, mnemonic.width())?,
            "ensure" => {
                let left = self.term(tokens)?;
                let relation = tokens.keyword("one of == != < <= > >=")?;
                let right = self.term(tokens)?;
                self.interface.ensures.push(Ensure { left, relation, right, line: start.line() });
            }
            "expect" => {
                let machine = tokens.name("a machine")?;
                self.once("`expect`", machine.clone(), &start)?;
                let verdict = tokens.keyword(&format!("a verdict ({})", Verdict::VARIANTS.join(", ")))?;
                self.interface.expects.push(Expect { machine, verdict, line: start.line() });
            }
            _ => self.buffer(tokens, { start }.keyword("a declaration")?)?,
        }
        if self.interface.memory_bytes() > limits::MEMORY_BYTES || self.interface.buffers.len() > limits::BUFFERS {
            let (bytes, buffers) = (limits::MEMORY_BYTES, limits::BUFFERS);
            return Err(start.error(format!("memory is past the limit of {bytes} bytes in {buffers} buffers")));
        }
        tokens.end()
    }

    fn once(&mut self, what: &'static str, name: Name, at: &Tokens) -> Result<(), SyntaxError> {
        let subject = if name.is_empty() { what.into() } else { format!("{what} `{name}`") };
        if self.given.insert((what, name)) { Ok(()) } else { Err(at.error(format!("{subject} is given twice"))) }
    }

    fn buffer(&mut self, tokens: &mut Tokens, space: Space) -> Result<(), SyntaxError> {
        let at = *tokens;
        let name = tokens.name("the buffer's name")?;
        self.once("buffer", name.clone(), &at)?;
        tokens.expect("[")?;
        let size = if tokens.eat("lanes") {
            Size::WordsPerLane(1)
        } else {
            let count = tokens.literal()?;
            if tokens.eat("*") {
                tokens.expect("lanes")?;
                Size::WordsPerLane(count)
            } else {
                Size::Bytes(count.saturating_mul(if tokens.eat("bytes") { 1 } else { 4 }))
            }
        };
        tokens.expect("]")?;
        let mut buffer = Buffer::new(name, space, size);
        // A size that follows the lanes may list values for more lanes than this run has.
        let room = if space.starts_undefined() { 0 } else { buffer.bytes(most_threads(&self.interface)).div_ceil(4) };
        buffer.initial = values(tokens, 32, room)?.into_iter().map(|word| word as u32).collect();
        self.interface.buffers.push(buffer);
        Ok(())
    }

    fn argument(&mut self, tokens: &mut Tokens, mut width: u8) -> Result<(), SyntaxError> {
        let at = *tokens;
        if tokens.peek() == "lane" {
            return Err(at.error("`lane` is the lane's number, and cannot name an argument"));
        }
        let name = tokens.name("the argument's name")?;
        self.once("argument", name.clone(), &at)?;
        if let Some(value) = LaunchValue::all().find(|value| value.name() == tokens.peek_second()) {
            tokens.expect("=")?;
            tokens.take();
            self.interface.arguments.push(value.argument(name));
            return if width == 32 { Ok(()) } else { Err(at.error("a value of the launch has 32 bits")) };
        }
        let value = if tokens.eat("[") {
            tokens.expect("lanes")?;
            tokens.expect("]")?;
            ArgValue::PerLane(values(tokens, width, limits::LANES.into())?)
        } else if tokens.peek_second() == "&" {
            tokens.expect("=")?;
            tokens.take();
            width = 64;
            ArgValue::Pointer(buffer_name(&self.interface, tokens)?)
        } else {
            ArgValue::Uniform(values(tokens, width, 1)?.pop().unwrap_or(0))
        };
        self.interface.arguments.push(Argument::new(name, width, value));
        Ok(())
    }

    fn term(&self, tokens: &mut Tokens) -> Result<Term, SyntaxError> {
        if tokens.peek_second() != "[" {
            return number(tokens).map(Term::Number);
        }
        let buffer = buffer_name(&self.interface, tokens)?;
        tokens.take();
        let index = number(tokens)?;
        tokens.expect("]")?;
        Ok(Term::Word(buffer, index))
    }
}

pub(super) fn buffer_name(interface: &Interface, tokens: &mut Tokens) -> Result<BufferId, SyntaxError> {
    let at = *tokens;
    let name = tokens.name("a buffer")?;
    interface.buffer_named(&name).ok_or_else(|| {
        let hint = super::suggestion(&name, interface.buffers.iter().map(|buffer| &*buffer.name));
        at.error(format!("no buffer `{name}` is declared above{hint}"))
    })
}

fn most_threads(interface: &Interface) -> u32 {
    interface.running_threads().max(limits::LANES)
}

fn dimensions(tokens: &mut Tokens) -> Result<Dimensions, SyntaxError> {
    let (at, mut text) = (*tokens, tokens.literal()?.to_string());
    while tokens.eat(",") {
        text += &format!(",{}", tokens.literal()?);
    }
    text.parse().map_err(|why: String| at.error(why))
}

fn number(tokens: &mut Tokens) -> Result<Number, SyntaxError> {
    Ok(if tokens.eat("lane") {
        Number::Lane
    } else if tokens.eat("lanes") {
        Number::Lanes
    } else {
        Number::Literal(tokens.literal_of(32)? as u32)
    })
}

/// `= a, b, …`, if it is there.
fn values(tokens: &mut Tokens, width: u8, room: u64) -> Result<Vec<u64>, SyntaxError> {
    let mut values = Vec::new();
    while tokens.eat(if values.is_empty() { "=" } else { "," }) {
        if values.len() as u64 == room {
            return Err(tokens.error(format!("there is room for {room} listed values")));
        }
        values.push(tokens.literal_of(width)?);
    }
    Ok(values)
}

fn write_values(out: &mut dyn Write, values: impl Iterator<Item = u64>) -> fmt::Result {
    for (position, value) in values.enumerate() {
        write!(out, "{} {}", if position == 0 { " =" } else { "," }, literal(value))?;
    }
    writeln!(out)
}

pub(crate) fn write_declarations(out: &mut dyn Write, interface: &Interface, spelling: &Spelling) -> fmt::Result {
    writeln!(out, "kernel {}\nlanes {}", quoted(&interface.name), interface.lanes)?;
    if let Some(threads) = interface.launch.block {
        writeln!(out, "threads {threads}")?;
    }
    if interface.launch.runs_grid {
        writeln!(out, "groups {}", interface.launch.grid)?;
    }
    for (buffer, name) in interface.buffers.iter().zip(&spelling.buffers) {
        write!(out, "{} {name}", <&str>::from(buffer.space))?;
        match buffer.size {
            Size::WordsPerLane(1) => write!(out, "[lanes]")?,
            Size::WordsPerLane(words) => write!(out, "[{words} * lanes]")?,
            Size::Bytes(bytes) if bytes % 4 == 0 => write!(out, "[{}]", bytes / 4)?,
            Size::Bytes(bytes) => write!(out, "[{bytes} bytes]")?,
        }
        let room = buffer.bytes(most_threads(interface)).div_ceil(4) as usize;
        write_values(out, buffer.initial.iter().take(room).map(|&word| word.into()))?;
    }
    for (argument, name) in interface.arguments.iter().zip(&spelling.arguments) {
        if let Some(value) = interface.launch_value_in(argument) {
            writeln!(out, "arg {name} = {}", value.name())?;
            continue;
        }
        let keyword = super::names::sized("arg", argument.width);
        let cut = |value: &u64| value & crate::kernel::low_bits(argument.width);
        match &argument.value {
            ArgValue::Uniform(value) => writeln!(out, "{keyword} {name} = {}", literal(cut(value)))?,
            ArgValue::Pointer(buffer) => writeln!(out, "arg {name} = &{}", spelling.buffers[*buffer])?,
            ArgValue::PerLane(values) => {
                write!(out, "{keyword} {name}[lanes]")?;
                write_values(out, values.iter().map(cut))?;
            }
        }
    }
    for ensure in &interface.ensures {
        writeln!(out, "{}", spelling.ensure(ensure))?;
    }
    for expect in &interface.expects {
        writeln!(out, "expect {} {}", quoted(&expect.machine), expect.verdict)?;
    }
    Ok(())
}
