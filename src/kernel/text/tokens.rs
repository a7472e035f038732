//! Splits one line into tokens. A token is a word, a quoted name, or a sign.

use std::str::FromStr;

use super::SyntaxError;
use crate::kernel::{Line, Name};

/// The lines of `text` that hold more than a comment.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = Tokens<'_>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let all = text.lines().enumerate().map(|(index, text)| Tokens { text, offset: 0, number: index + 1 });
    all.filter(|tokens| !tokens.at_end())
}

/// `; did you mean …?` for the known word nearest to `word`, or nothing.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let near = known.into_iter().filter(|known| known.len().abs_diff(word.len()) <= 2 && word.len() <= 64);
    let scored = near.map(|known| (strsim::damerau_levenshtein(word, known), known));
    match scored.min() {
        Some((distance, known)) if distance <= 1 + word.len() / 5 => format!("; did you mean `{known}`?"),
        _ => String::new(),
    }
}

pub(super) fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// A position in one line.
#[derive(Clone, Copy)]
pub struct Tokens<'a> {
    text: &'a str,
    offset: usize,
    number: usize,
}

impl<'a> Tokens<'a> {
    fn rest(&self) -> &'a str {
        self.text[self.offset..].trim_start()
    }

    /// The next token, or nothing at the end of the line.
    pub fn peek(&self) -> &'a str {
        let rest = self.rest();
        let length = match rest.chars().next() {
            None | Some('#') => 0,
            Some('"') => {
                let mut escaped = false;
                let closes = |c| {
                    !std::mem::replace(&mut escaped, false) && {
                        escaped = c == '\\';
                        c == '"'
                    }
                };
                rest[1..].find(closes).map_or(rest.len(), |end| end + 2)
            }
            Some(c) if is_word_character(c) => rest.find(|c| !is_word_character(c)).unwrap_or(rest.len()),
            Some('=' | '!' | '<' | '>') if rest[1..].starts_with('=') => 2,
            Some(c) => c.len_utf8(),
        };
        &rest[..length]
    }

    pub fn peek_second(&self) -> &'a str {
        let mut ahead = *self;
        ahead.take();
        ahead.peek()
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek();
        self.offset = self.text.len() - self.rest().len() + token.len();
        token
    }

    pub fn at_end(&self) -> bool {
        self.peek().is_empty()
    }

    pub fn line(&self) -> Line {
        Line::new(self.number)
    }

    /// An error at the next token.
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        let before = &self.text[..self.text.len() - self.rest().len()];
        SyntaxError::new(self.number, before.chars().count() + 1, message)
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        match self.peek() {
            "" => self.error(format!("expected {what}, but the line ends")),
            found => self.error(format!("expected {what}, found `{}`", found.chars().take(40).collect::<String>())),
        }
    }

    /// Takes the next token if it is `token`.
    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && !self.take().is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), SyntaxError> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn end(&self) -> Result<(), SyntaxError> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    /// A token that `T` can be read from.
    pub fn keyword<T: FromStr>(&mut self, what: &str) -> Result<T, SyntaxError> {
        let keyword = self.peek().parse().map_err(|_| self.expected(what))?;
        self.take();
        Ok(keyword)
    }

    /// A word, or anything in quotes.
    pub fn name(&mut self, what: &str) -> Result<Name, SyntaxError> {
        let token = self.peek();
        let name = if token.starts_with('"') {
            let text: String = serde_json::from_str(token).map_err(|_| self.expected("a name in closed quotes"))?;
            text.into()
        } else if token.starts_with(is_word_character) {
            token.into()
        } else {
            return Err(self.expected(what));
        };
        self.take();
        Ok(name)
    }

    /// A quoted name, or else everything up to the comment.
    pub fn title(&mut self) -> Result<Name, SyntaxError> {
        let title = self.rest().split('#').next().unwrap_or_default().trim_end();
        if title.is_empty() || title.starts_with('"') {
            return self.name("a name");
        }
        self.offset = self.text.len();
        Ok(title.into())
    }

    pub fn at_literal(&self) -> bool {
        self.peek().starts_with(|c: char| c.is_ascii_digit() || c == '-')
    }

    /// A decimal, `0x` or `0b` literal. A negative one comes back in two's complement.
    pub fn literal(&mut self) -> Result<u64, SyntaxError> {
        let start = *self;
        let negative = self.eat("-");
        let token = self.peek();
        let parsed = match token.split_at_checked(2) {
            Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16),
            Some(("0b", digits)) => u64::from_str_radix(digits, 2),
            _ => token.parse(),
        };
        let magnitude = parsed.map_err(|_| self.expected("a number of at most 64 bits"))?;
        if negative && magnitude > 1 << 63 {
            return Err(start.error("this number does not fit 64 bits"));
        }
        self.take();
        Ok(if negative { magnitude.wrapping_neg() } else { magnitude })
    }

    /// A literal that fits `width` bits as a signed or an unsigned number, cut to that width.
    pub fn literal_of(&mut self, width: u8) -> Result<u64, SyntaxError> {
        let start = *self;
        let value = self.literal()?;
        let mask = crate::kernel::low_bits(width);
        if value <= mask || (start.peek() == "-" && !value <= mask >> 1) {
            Ok(value & mask)
        } else {
            Err(start.error(format!("this number does not fit {width} bits")))
        }
    }

    /// A word with suffixes, such as `load.8.volatile`.
    pub fn mnemonic(&mut self) -> Result<Mnemonic<'a>, SyntaxError> {
        let mut parts = self.peek().split('.');
        let mut mnemonic = Mnemonic { base: parts.next().unwrap_or_default(), width: None, volatile: false };
        for part in parts {
            match part.parse() {
                Ok(width @ 1..=64) if mnemonic.width.is_none() => mnemonic.width = Some(width),
                _ if part == "volatile" => mnemonic.volatile = true,
                _ => return Err(self.error(format!("`.{part}` is neither a width of 1 to 64 nor `.volatile`"))),
            }
        }
        self.take();
        Ok(mnemonic)
    }
}

#[derive(Clone, Copy)]
pub struct Mnemonic<'a> {
    pub base: &'a str,
    pub width: Option<u8>,
    pub volatile: bool,
}

impl Mnemonic<'_> {
    pub fn width(self) -> u8 {
        self.width.unwrap_or(32)
    }
}
