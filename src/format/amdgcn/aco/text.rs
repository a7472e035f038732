//! Splits a listing of ACO into its header, its code and its constant data.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use crate::format::amdgcn::listing::{Function, Listing, Source, first_word, lines};
use crate::format::amdgcn::syntax::{Instruction, Range, integer};
use crate::kernel::{Dimensions, LaunchValue, SyntaxError, limits};
use crate::lift::Binding;

pub const FIRST_DIRECTIVE: &str = ".aco_shader";

/// What a scalar register holds at the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// A part of the address of scratch memory.
    Scratch,
    /// The low word of the address of a descriptor set.
    Set(u32),
    /// The same, of the push constants.
    PushMemory,
    /// The word of the push constants at this offset.
    PushWord(u32),
    /// The low or the high word of the address of the grid's size.
    GridMemory {
        is_high: bool,
    },
    Launch(LaunchValue),
    /// How many waves the workgroup has, and which this is.
    Waves,
}

impl Input {
    fn named(name: &str) -> Option<Input> {
        let is_passed = |value: &LaunchValue| matches!(value, LaunchValue::GroupId(_) | LaunchValue::GridSize(_));
        if let Some(value) = LaunchValue::all().filter(is_passed).find(|value| value.name() == name) {
            return Some(Input::Launch(value));
        }
        Some(match name {
            "scratch" => Input::Scratch,
            "push" => Input::PushMemory,
            "groups.lo" | "groups.hi" => Input::GridMemory { is_high: name == "groups.hi" },
            "waves" => Input::Waves,
            _ => match name.strip_prefix("set") {
                Some(set) => Input::Set(set.parse().ok()?),
                None => Input::PushWord(name.strip_prefix("push")?.parse().ok()?),
            },
        })
    }
}

/// What a listing has besides its instructions.
#[derive(Debug, Default)]
pub struct Shader<'a> {
    pub workgroup: Dimensions,
    pub lds_bytes: u64,
    /// For each lane.
    pub scratch_bytes: u64,
    /// The buffers of the pipeline's layout. Those of a set are in the order of their descriptors.
    pub bindings: Vec<Binding>,
    /// From s0 on.
    pub inputs: Vec<Input>,
    /// Why the header's writer thinks that the listing cannot be run, if so.
    pub unknown: Option<&'a str>,
    pub constants: Vec<u32>,
    /// By the line of each `s_getpc_b64`: how many bytes later the constants start.
    pub distances: FxHashMap<usize, u64>,
}

/// No header lists more registers or buffers.
const MOST_INPUTS: usize = 32;
const MOST_BINDINGS: usize = 120;

/// The directives of the header, without their `.aco_`.
struct Header<'a> {
    lines: Vec<(&'a str, &'a str, Source<'a>)>,
    first: Source<'a>,
}

impl<'a> Header<'a> {
    fn all(&self, name: &str) -> impl Iterator<Item = (&'a str, Source<'a>)> {
        self.lines.iter().filter(move |line| line.0 == name).map(|&(_, value, line)| (value, line))
    }

    /// The value of a directive that has to be there. `expected` says what `read` takes.
    fn one<T>(&self, name: &str, expected: &str, read: impl Fn(&'a str) -> Option<T>) -> Result<T, SyntaxError> {
        let mut all = self.all(name);
        match (all.next(), all.next()) {
            (Some((value, line)), None) => {
                read(value).ok_or_else(|| line.error(format!("`.aco_{name}` takes {expected}")))
            }
            (_, Some((_, line))) => Err(line.error(format!("this is a second `.aco_{name}`"))),
            (None, None) => Err(self.first.error(format!("the header has no `.aco_{name}`"))),
        }
    }

    fn shader(&self) -> Result<Shader<'a>, SyntaxError> {
        let bytes = |name| self.one(name, "a number of bytes", |text| text.parse::<u32>().ok().map(u64::from));
        let workgroup =
            |text: &str| text.parse().ok().filter(|size: &Dimensions| size.count() <= limits::THREADS.into());
        let mut shader = Shader {
            workgroup: self.one("workgroup", "X,Y,Z with up to 1024 invocations in all", workgroup)?,
            lds_bytes: bytes("lds")?,
            scratch_bytes: bytes("scratch")?,
            unknown: self.all("unknown").next().map(|(why, _)| why),
            ..Shader::default()
        };
        if shader.unknown.is_none() {
            let inputs = |text: &str| text.split_whitespace().map(Input::named).collect::<Option<Vec<_>>>();
            let expected = "the contents of up to 32 registers, such as `set0` or `push4`";
            shader.inputs = self.one("sgprs", expected, |text| inputs(text).filter(|all| all.len() <= MOST_INPUTS))?;
        }
        for (value, line) in self.all("set") {
            let numbers: Result<Vec<u32>, _> = value.split_whitespace().map(str::parse).collect();
            let Ok(&[set, ref numbers @ ..]) = numbers.as_deref() else {
                return Err(line.error("`.aco_set` takes the number of a set, and then those of its bindings"));
            };
            shader.bindings.extend(numbers.iter().map(|&number| Binding { set, number }));
        }
        if shader.bindings.len() > MOST_BINDINGS {
            shader.unknown = Some("it has more than 120 buffers");
        }
        Ok(shader)
    }

    /// The descriptor that a kernel would have for the modes in which RADV starts a shader.
    fn settings(&self) -> Result<FxHashMap<&'a str, &'a str>, SyntaxError> {
        let is_wave32 = |text| [("32", "1"), ("64", "0")].iter().find(|(lanes, _)| *lanes == text).map(|wave| wave.1);
        let mut settings = FxHashMap::default();
        settings.extend([("wavefront_size32", self.one("wave", "32 or 64", is_wave32)?), ("ieee_mode", "0")]);
        // By default floats flush, and halves and doubles do not. That is a kernel's default too.
        if self.all("default_floats").next().is_none() {
            settings.insert("float_round_mode_32", "unknown");
        }
        Ok(settings)
    }
}

const DIRECTIVES: [&str; 10] =
    ["shader", "processor", "wave", "workgroup", "lds", "scratch", "default_floats", "set", "sgprs", "unknown"];

/// The instructions, with the place of each in the binary.
#[derive(Default)]
struct Code<'a> {
    body: Vec<Source<'a>>,
    /// The offset of the byte after each line of `body`.
    ends: Vec<u64>,
}

impl<'a> Code<'a> {
    /// The bytes of `line` are those of the words in its comment.
    fn push(&mut self, line: Source<'a>, words: usize) {
        self.body.push(line);
        self.ends.push(self.ends.last().unwrap_or(&0) + 4 * words as u64);
    }

    /// `(then repeated 6 times)`
    fn repeat_last(&mut self, line: Source<'a>, count: &str) -> Result<(), SyntaxError> {
        let count =
            count.parse::<u16>().ok().filter(|&count| self.body.len() + usize::from(count) <= limits::OPERATIONS);
        let (Some(count), Some(&last), &[.., before, end]) = (count, self.body.last(), &self.ends[..]) else {
            return Err(line.error("this repeats no instruction, or repeats it too often"));
        };
        for _ in 0..count {
            self.push(last, (end - before) as usize / 4);
        }
        Ok(())
    }

    /// ACO finds its constants by adding a literal to the low word of the pc. The listing does not say where they
    /// start, so it is taken to be where all those sums lead. If they disagree, no `s_getpc_b64` is understood.
    fn distances_to_constants(&self) -> Option<FxHashMap<usize, u64>> {
        let (mut distances, mut start) = (FxHashMap::default(), None);
        for (position, line) in self.body.iter().enumerate() {
            let ("s_getpc_b64", pair) = first_word(line.text) else { continue };
            let low = Some(Range::parse(pair)?.part(0, 1));
            let mut later = self.body[position + 1..].iter().take(200).map(|line| Instruction::parse(line.text));
            let distance = later.find_map(|addition| match (addition.mnemonic, &addition.operands[..]) {
                ("s_add_u32" | "s_add_co_u32", &[_, pc, literal]) if Range::parse(pc) == low => integer(literal),
                _ => None,
            })?;
            let target = self.ends[position].checked_add(distance)?;
            if *start.get_or_insert(target) != target || target < *self.ends.last()? {
                return None;
            }
            distances.insert(line.number, distance);
        }
        Some(distances)
    }
}

/// `[000032] 0000000c 00000001`
fn add_constants(constants: &mut Vec<u32>, line: Source) -> Result<(), SyntaxError> {
    let (offset, words) = first_word(line.text);
    let words: Result<Vec<u32>, _> = words.split_whitespace().map(|word| u32::from_str_radix(word, 16)).collect();
    match (offset.trim_matches(['[', ']']).parse::<usize>(), words) {
        (Ok(offset), Ok(words)) if offset == 4 * constants.len() => constants.extend(words),
        _ => return Err(line.error("this has to be the offset of the next constant, and then words in hexadecimal")),
    }
    Ok(())
}

pub fn parse(text: &str) -> Result<Listing<'_>, SyntaxError> {
    let whole: Vec<&str> = text.lines().collect();
    let first = lines(text).next().unwrap_or(Source { number: 1, text: "" });
    let (mut header, mut code, mut constants) = (Header { lines: Vec::new(), first }, Code::default(), Vec::new());
    for line in lines(text) {
        let repeats = line.text.strip_prefix("(then repeated ").and_then(|rest| rest.strip_suffix(" times)"));
        if let Some((name, value)) = line.text.strip_prefix(".aco_").map(first_word) {
            if !DIRECTIVES.contains(&name) {
                return Err(line.error(format!("`.aco_{name}` is no directive of the header")));
            }
            header.lines.push((name, value, line));
        } else if let Some(count) = repeats {
            code.repeat_last(line, count)?;
        } else if line.text.starts_with('[') {
            add_constants(&mut constants, line)?;
        } else if line.text != "/* constant data */" {
            let encoding = whole[line.number - 1].split_once(';').map_or("", |(_, comment)| comment);
            code.push(line, encoding.split_whitespace().count());
        }
    }
    if !code.body.iter().any(|line| line.text == "s_endpgm") {
        let last = code.body.last().unwrap_or(&first);
        return Err(
            last.error("the listing has no `s_endpgm`: it is cut short, or Mesa was built with no disassembler")
        );
    }
    let shader = Shader { constants, distances: code.distances_to_constants().unwrap_or_default(), ..header.shader()? };
    let word = |text| Some(text).filter(|text: &&str| !text.is_empty());
    let function = Function {
        name: header.one("shader", "the name of the entry point", word)?,
        processor: header.one("processor", "a name such as gfx1030", word)?,
        body: code.body,
        is_kernel: true,
        settings: header.settings()?,
        metadata: Default::default(),
    };
    Ok(Listing {
        functions: IndexMap::from([(function.name, function)]),
        entries: 1,
        variables: FxHashMap::default(),
        is_hsa: false,
        usual_wave: None,
        aco: Some(Box::new(shader)),
    })
}
