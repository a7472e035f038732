//! Tokens, and a cursor over them.

use crate::kernel::SyntaxError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or a number.
    Word,
    /// `%name`, without the sigil or quotes.
    Local,
    /// `@name`, without the sigil or quotes.
    Global,
    /// `name:`, without the colon or quotes.
    Label,
    /// `"text"`, without the quotes.
    Text,
    /// `!name`, `#0`, `#dbg_value`, `^0`, or a lone `!`.
    Tag,
    Punctuation,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: u32,
    column: u32,
    starts_line: bool,
}

impl Token<'_> {
    /// These stand for callees that have no name.
    pub const POINTER: Token<'static> = Token::callee("(a function pointer)");
    pub const ASSEMBLY: Token<'static> = Token::callee("(inline assembly)");

    const fn callee(text: &'static str) -> Token<'static> {
        Token { kind: Kind::Global, text, line: 0, column: 0, starts_line: false }
    }

    pub fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError::new(self.line as usize, self.column as usize, message)
    }

    /// Whether it is this keyword or punctuation, and not a name that is spelled the same.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Punctuation | Kind::Tag) && self.text == text
    }

    pub fn opens_group(&self) -> bool {
        self.kind == Kind::Punctuation && matches!(self.text, "(" | "[" | "{" | "<")
    }

    pub fn closes_group(&self) -> bool {
        self.kind == Kind::Punctuation && matches!(self.text, ")" | "]" | "}" | ">")
    }
}

/// The bytes that a quoted name or a `c"…"` string stands for.
pub fn unescape(mut text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some((plain, rest)) = text.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = rest.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        text = if code.is_some() { &rest[2..] } else { rest.strip_prefix('\\').unwrap_or(rest) };
    }
    bytes.extend(text.bytes());
    bytes
}

pub fn readable(name: &str) -> String {
    String::from_utf8_lossy(&unescape(name)).into_owned()
}

fn word_length(text: &str) -> usize {
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'$' | b'-' | b'+' | b'\\');
    text.bytes().position(|byte| !in_word(byte)).unwrap_or(text.len())
}

/// The word or quoted text at the start of `text`, and how many bytes it takes.
fn name(text: &str) -> Option<(&str, usize)> {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.find('"').map(|length| (&quoted[..length], length + 2)),
        None => match word_length(text) {
            0 => None,
            length => Some((&text[..length], length)),
        },
    }
}

/// The last token is `End`.
pub fn tokens(text: &str) -> Result<Vec<Token<'_>>, SyntaxError> {
    let mut rest = text.trim_start_matches('\u{feff}');
    let mut tokens = Vec::with_capacity(text.len() / 6);
    let mut next = Token { kind: Kind::End, text: "", line: 1, column: 1, starts_line: true };
    while let Some(first) = rest.chars().next() {
        let unfinished = || next.error("a name is missing, or a quote is never closed");
        let (token, length) = match first {
            _ if first.is_whitespace() => (None, first.len_utf8()),
            ';' => (None, rest.find('\n').unwrap_or(rest.len())),
            '/' if rest.starts_with("/*") => {
                (None, rest[2..].find("*/").ok_or_else(|| next.error("this comment is never closed"))? + 4)
            }
            '%' | '@' => {
                let (name, length) = name(&rest[1..]).ok_or_else(unfinished)?;
                (Some((if first == '%' { Kind::Local } else { Kind::Global }, name)), 1 + length)
            }
            '!' | '#' | '^' => {
                let length = 1 + word_length(&rest[1..]);
                (Some((Kind::Tag, &rest[..length])), length)
            }
            '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | ',' | '=' | '*' | '|' | ':' => {
                (Some((Kind::Punctuation, &rest[..1])), 1)
            }
            _ => match name(rest) {
                Some((name, length)) if rest[length..].starts_with(':') => (Some((Kind::Label, name)), length + 1),
                Some((name, length)) => (Some((if first == '"' { Kind::Text } else { Kind::Word }, name)), length),
                None if first == '"' => return Err(unfinished()),
                None => return Err(next.error(format!("{first:?} has no meaning in LLVM IR"))),
            },
        };
        if let Some((kind, text)) = token {
            tokens.push(Token { kind, text, ..next });
            next.starts_line = false;
        }
        for character in rest[..length].chars() {
            next.column += 1;
            if character == '\n' {
                next = Token { line: next.line + 1, column: 1, starts_line: true, ..next };
            }
        }
        rest = &rest[length..];
    }
    tokens.push(Token { starts_line: true, ..next });
    Ok(tokens)
}

/// The words that can start a statement which matters although it names no result.
const UNNAMED_STATEMENTS: [&str; 17] = [
    "store",
    "load",
    "cmpxchg",
    "atomicrmw",
    "fence",
    "call",
    "tail",
    "musttail",
    "notail",
    "invoke",
    "br",
    "switch",
    "ret",
    "unreachable",
    "define",
    "declare",
    "attributes",
];

/// A place among the tokens. It never moves past `End`.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    tokens: &'a [Token<'a>],
    pub position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token<'a>], position: usize) -> Cursor<'a> {
        Cursor { tokens, position }
    }

    pub fn peek(&self) -> &'a Token<'a> {
        &self.tokens[self.position]
    }

    pub fn peek_second(&self) -> &'a Token<'a> {
        self.tokens.get(self.position + 1).unwrap_or(self.peek())
    }

    /// The tokens from here up to `end`.
    pub fn up_to(&self, end: usize) -> &'a [Token<'a>] {
        &self.tokens[self.position..end.max(self.position)]
    }

    pub fn take(&mut self) -> &'a Token<'a> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.position += usize::from(found);
        found
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        let token = self.peek();
        let found: String = token.text.chars().take(40).collect();
        token.error(match token.kind {
            Kind::End => format!("expected {what}, but the file ends"),
            Kind::Local => format!("expected {what}, found `%{found}`"),
            Kind::Global => format!("expected {what}, found `@{found}`"),
            _ => format!("expected {what}, found `{found}`"),
        })
    }

    pub fn expect(&mut self, text: &str) -> Result<(), SyntaxError> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn of_kind(&mut self, kind: Kind, what: &str) -> Result<&'a Token<'a>, SyntaxError> {
        if self.peek().kind == kind { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    /// A decimal number of either sign, cut to 64 bits, or `true` or `false`.
    pub fn number(&mut self) -> Result<u64, SyntaxError> {
        let token = self.peek();
        let number = match token.text {
            _ if token.kind != Kind::Word => None,
            "true" => Some(1),
            "false" => Some(0),
            text => match text.strip_prefix("u0x") {
                Some(digits) => u64::from_str_radix(digits, 16).ok(),
                None => text.parse::<i128>().ok().map(|number| number as u64),
            },
        };
        let number = number.ok_or_else(|| self.expected("a number"))?;
        self.position += 1;
        Ok(number)
    }

    /// Whether a list that ends with `close` has another item. Takes the comma before it, or `close`.
    pub fn next_item(&mut self, close: &str) -> Result<bool, SyntaxError> {
        if self.eat(close) {
            return Ok(false);
        }
        if !self.tokens[self.position - 1].opens_group() && !self.eat(",") {
            return Err(self.expected(&format!("`,` or `{close}`")));
        }
        Ok(true)
    }

    /// Moves over one token, or over a whole group in brackets.
    pub fn skip(&mut self) -> Result<(), SyntaxError> {
        let (first, mut depth) = (self.peek(), 0usize);
        loop {
            let token = self.take();
            if token.kind == Kind::End {
                return Err(first.error(if depth > 0 {
                    "this bracket is never closed"
                } else {
                    "the file ends early"
                }));
            }
            depth = (depth + usize::from(token.opens_group())).saturating_sub(token.closes_group().into());
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Whether an instruction or a declaration ends here: at a new line, a closing bracket, or the next one.
    pub fn at_statement_end(&self) -> bool {
        let token = self.peek();
        let goes_on = token.is(",") || self.tokens[self.position.saturating_sub(1)].is(",");
        let starts_next = match token.kind {
            Kind::Local | Kind::Global => self.peek_second().is("="),
            Kind::Tag => token.text.starts_with("#dbg_") || (token.text.starts_with('!') && self.peek_second().is("=")),
            Kind::Word => UNNAMED_STATEMENTS.contains(&token.text),
            kind => matches!(kind, Kind::Label | Kind::End),
        };
        starts_next || token.closes_group() || (token.starts_line && !goes_on)
    }

    pub fn skip_statement(&mut self) -> Result<(), SyntaxError> {
        while !self.at_statement_end() {
            self.skip()?;
        }
        Ok(())
    }
}
