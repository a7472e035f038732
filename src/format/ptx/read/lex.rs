//! Splits PTX into tokens, one at a time.

use crate::kernel::SyntaxError;

pub type Parsed<T> = Result<T, SyntaxError>;

/// A word with its dots, a string with its quotes, or one other character. The text is empty at the end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
    column: usize,
}

impl Token<'_> {
    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.line, self.column, message)
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        match self.text {
            "" => self.error(format!("expected {what}, but the text ends")),
            found => self.error(format!("expected {what}, but found `{found:.40}`")),
        }
    }

    pub fn is_name(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '_' | '$' | '%'))
    }

    pub fn is_number(&self) -> bool {
        self.text.starts_with(|c: char| c.is_ascii_digit())
    }
}

pub struct Lexer<'a> {
    rest: &'a str,
    line: usize,
    column: usize,
    next: Token<'a>,
}

/// The length of the word that `text` starts with.
fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let is_decimal = bytes[0].is_ascii_digit() && !bytes.get(1).is_some_and(|second| b"xXfFdD".contains(second));
    let mut length = 0;
    loop {
        length += match &bytes[length..] {
            [b':', b':', ..] if length > 0 => 2,
            [b'e' | b'E', b'+' | b'-', ..] if is_decimal => 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_$%.".contains(byte) => 1,
            _ => return length,
        };
    }
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        let mut lexer = Lexer { rest: text, line: 1, column: 1, next: Token::default() };
        lexer.take();
        lexer
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (passed, rest) = self.rest.split_at(length);
        for byte in passed.bytes() {
            (self.line, self.column) = if byte == b'\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        self.rest = rest;
        passed
    }

    fn skip_space(&mut self) {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return,
            };
            self.advance(self.rest[2..].find(end).map_or(self.rest.len(), |length| length + 2 + end.len()));
        }
    }

    pub fn peek(&self) -> Token<'a> {
        self.next
    }

    pub fn take(&mut self) -> Token<'a> {
        self.skip_space();
        let (line, column) = (self.line, self.column);
        let length = match self.rest.chars().next() {
            None => 0,
            Some('"') => self.rest[1..].find(['"', '\n']).map_or(self.rest.len(), |length| length + 2),
            Some(first) => word_length(self.rest).max(first.len_utf8()),
        };
        let text = self.advance(length);
        std::mem::replace(&mut self.next, Token { text, line, column })
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.next.text == text;
        if is_next {
            self.take();
        }
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.next.expected(&format!("`{text}`"))) }
    }

    pub fn name(&mut self) -> Parsed<&'a str> {
        if self.next.is_name() { Ok(self.take().text) } else { Err(self.next.expected("a name")) }
    }

    pub fn integer(&mut self) -> Parsed<u64> {
        let token = self.take();
        integer(token.text).ok_or_else(|| token.expected("a number"))
    }

    /// Passes over a directive that ends with its line.
    pub fn skip_line(&mut self) {
        let line = self.next.line;
        while self.next.line == line && !self.take().text.is_empty() {}
    }

    /// Passes over everything up to and including the next `end`.
    pub fn skip_past(&mut self, end: &str) -> Parsed<()> {
        while !matches!(self.next.text, "") && self.next.text != end {
            self.take();
        }
        self.expect(end)
    }
}

pub fn integer(text: &str) -> Option<u64> {
    let text = text.strip_suffix('U').unwrap_or(text);
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => u64::from_str_radix(digits, 16).ok(),
        Some(("0b" | "0B", digits)) => u64::from_str_radix(digits, 2).ok(),
        _ => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok(),
    }
}
