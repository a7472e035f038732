//! The syntax of one instruction: `@!P0 IADD3.X R1, ~R2, c[0x0][0x164], RZ, P0, !PT`.

use smallvec::SmallVec;

/// A hexadecimal or decimal literal. A negative one is in two's complement.
pub fn number(text: &str) -> Option<u64> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let value = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    Some(if digits.len() < text.len() { value.wrapping_neg() } else { value })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    Lane,
    Uniform,
    Predicate,
    UniformPredicate,
    Barrier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub file: File,
    /// `None` for `RZ`, `URZ`, `PT` and `UPT`.
    pub number: Option<u16>,
}

impl Register {
    fn parse(text: &str) -> Option<Register> {
        let files = [
            ("R", File::Lane, "Z", 255),
            ("UR", File::Uniform, "Z", 80),
            ("P", File::Predicate, "T", 7),
            ("UP", File::UniformPredicate, "T", 7),
            ("B", File::Barrier, "", 16),
        ];
        files.into_iter().find_map(|(prefix, file, constant, count)| match text.strip_prefix(prefix)? {
            "" => None,
            rest if rest == constant => Some(Register { file, number: None }),
            rest => Some(Register { file, number: Some(rest.parse().ok().filter(|&number| number < count)?) }),
        })
    }

    /// The register that holds the word `offset` places up in a wider value.
    pub fn plus(self, offset: u16) -> Register {
        Register { number: self.number.map(|number| number + offset), ..self }
    }

    pub fn is_predicate(self) -> bool {
        matches!(self.file, File::Predicate | File::UniformPredicate)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<'a> {
    Register(Register),
    /// `c[bank][sum]`
    Constant(u64, &'a str),
    /// `[sum]`, where the terms are joined by `+`.
    Memory(&'a str),
    Label(&'a str),
    /// A number or a name.
    Word(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field<'a> {
    pub text: &'a str,
    /// `-`, `~` or `!`.
    pub sign: Option<char>,
    /// Whether it is between `|` bars.
    pub absolute: bool,
    pub kind: Kind<'a>,
    /// `H1` for `R2.H1`. A `.reuse`, which only steers a cache, is left out.
    pub suffix: &'a str,
}

impl<'a> Field<'a> {
    pub fn parse(text: &'a str) -> Field<'a> {
        let plain = |kind| Field { text, sign: None, absolute: false, kind, suffix: "" };
        if let Some(label) = text.strip_prefix("`(").and_then(|rest| rest.strip_suffix(')')) {
            return plain(Kind::Label(label));
        }
        // A descriptor only sets a cache policy.
        let bracketed =
            text.strip_prefix("desc[UR").and_then(|rest| rest.split_once(']')).map_or(text, |(_, rest)| rest);
        if let Some(sum) = bracketed.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return plain(Kind::Memory(sum));
        }
        let sign = text.chars().next().filter(|c| matches!(c, '-' | '~' | '!'));
        let body = text[sign.map_or(0, char::len_utf8)..].trim_end_matches(".reuse");
        let barred = body.strip_prefix('|').and_then(|rest| rest.split_once('|'));
        let (body, after_bars) = barred.unwrap_or((body, ""));
        let (name, suffix) = body.split_once('.').unwrap_or((body, ""));
        let suffix = if matches!(suffix, "" | "reuse") { after_bars.trim_start_matches('.') } else { suffix };
        let suffix = suffix.trim_start_matches("reuse.").trim_end_matches(".reuse");
        let constant = || {
            let (bank, sum) = name.strip_prefix("c[")?.strip_suffix(']')?.split_once(']')?;
            Some(Kind::Constant(number(bank)?, sum.trim_start().strip_prefix('[')?))
        };
        match Register::parse(name).map(Kind::Register).or_else(constant) {
            Some(kind) => Field { text, sign, absolute: barred.is_some(), kind, suffix },
            None => plain(Kind::Word(text)),
        }
    }

    pub fn is_plain(&self) -> bool {
        self.sign.is_none() && !self.absolute && self.suffix.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Statement<'a> {
    pub guard: Option<Field<'a>>,
    /// With its modifiers.
    pub mnemonic: &'a str,
    pub opcode: &'a str,
    pub modifiers: SmallVec<[&'a str; 4]>,
    /// Last first, so that they are popped in order.
    pub fields: Vec<Field<'a>>,
    /// The labels that nvdisasm says an indirect branch can reach.
    pub targets: &'a str,
}

impl<'a> Statement<'a> {
    /// Text that makes no sense still parses, into words that no instruction accepts.
    pub fn parse(text: &'a str) -> Statement<'a> {
        let (text, note) = text.split_once("(*\"").unwrap_or((text, ""));
        let targets = note.strip_prefix("BRANCH_TARGETS").and_then(|rest| rest.split('"').next()).unwrap_or("");
        let split = |text: &'a str| text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
        let (guard, text) = match text.strip_prefix('@').map(split) {
            Some((guard, rest)) => (Some(Field::parse(guard)), rest),
            None => (None, text),
        };
        let (mnemonic, operands) = split(text);
        let mut words = mnemonic.split('.');
        // `BRX R4 -0xc0` has no comma, and `c[0x0] [0x20]` is one operand.
        let fields = operands.split(',').map(str::trim).flat_map(|operand| match split(operand) {
            (first, second) if !first.ends_with(']') => [first, second.trim()],
            _ => [operand, ""],
        });
        let fields = fields.filter(|field| !field.is_empty()).map(Field::parse).rev().collect();
        Statement { guard, mnemonic, opcode: words.next().unwrap_or(""), modifiers: words.collect(), fields, targets }
    }
}
