//! The syntax of a function's body.

use super::lex::{Lexer, Parsed, integer};
use super::syntax::{Variable, directives, variables};

/// Braces and brackets inside one another. Reading recurses up to here.
pub const NESTING: usize = 64;

/// An operand.
#[derive(Clone, Debug, PartialEq)]
pub enum Field<'a> {
    /// A name, and the bytes that are added to it.
    Name(&'a str, u64),
    /// `!p`
    Not(&'a str),
    /// `d|p`
    Both(&'a str, &'a str),
    Integer(u64),
    /// `0f…`, whose bits are kept exactly.
    Single(u32),
    Double(f64),
    /// `[…]`
    Address(Vec<Field<'a>>),
    /// `{…}`
    Vector(Vec<Field<'a>>),
    /// `(…)`
    List(Vec<Field<'a>>),
    /// An expression that is not worked out.
    Other,
}

impl<'a> Field<'a> {
    /// The elements of a vector. Any other operand is its own only element.
    pub fn elements(&self) -> &[Field<'a>] {
        if let Field::Vector(all) = self { all } else { std::slice::from_ref(self) }
    }
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub line: usize,
    pub guard: Option<Field<'a>>,
    pub mnemonic: &'a str,
    pub fields: Vec<Field<'a>>,
}

impl<'a> Instruction<'a> {
    pub fn stem(&self) -> &'a str {
        self.mnemonic.split('.').next().unwrap_or_default()
    }

    pub fn modifiers(&self) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
        self.mnemonic.get(self.stem().len() + 1..).into_iter().flat_map(|modifiers| modifiers.split('.'))
    }
}

#[derive(Debug)]
pub enum Statement<'a> {
    Instruction(Instruction<'a>),
    Label(&'a str, usize),
    /// A name for the labels of an indexed branch.
    Targets(&'a str, Vec<&'a str>),
    Declaration(Variable<'a>),
    /// Its names are its own.
    Block(Vec<Statement<'a>>),
}

/// Every instruction of `body`, those of inner blocks too.
pub fn instructions<'s, 'a>(body: &'s [Statement<'a>]) -> Vec<&'s Instruction<'a>> {
    let mut all = Vec::new();
    for statement in body {
        match statement {
            Statement::Instruction(instruction) => all.push(instruction),
            Statement::Block(inner) => all.extend(instructions(inner)),
            _ => {}
        }
    }
    all
}

fn literal<'a>(text: &str) -> Option<Field<'a>> {
    match text.split_at_checked(2) {
        Some(("0f" | "0F", digits)) => u32::from_str_radix(digits, 16).ok().map(Field::Single),
        Some(("0d" | "0D", digits)) => Some(Field::Double(f64::from_bits(u64::from_str_radix(digits, 16).ok()?))),
        _ if text.contains('.') || integer(text).is_none() => text.parse().ok().map(Field::Double),
        _ => integer(text).map(Field::Integer),
    }
}

fn list<'a>(lexer: &mut Lexer<'a>, end: &str, depth: usize) -> Parsed<Vec<Field<'a>>> {
    let mut all = Vec::new();
    if lexer.eat(end) {
        return Ok(all);
    }
    while all.is_empty() || lexer.eat(",") {
        all.push(field(lexer, depth + 1)?);
    }
    lexer.expect(end)?;
    Ok(all)
}

fn term<'a>(lexer: &mut Lexer<'a>, depth: usize) -> Parsed<Field<'a>> {
    let token = lexer.take();
    if depth > NESTING {
        return Err(token.error(format!("this is nested more than {NESTING} deep")));
    }
    Ok(match token.text {
        "[" => Field::Address(list(lexer, "]", depth)?),
        "{" => Field::Vector(list(lexer, "}", depth)?),
        "(" => Field::List(list(lexer, ")", depth)?),
        "-" | "!" | "~" => match (token.text, term(lexer, depth + 1)?) {
            ("-", Field::Integer(value)) => Field::Integer(value.wrapping_neg()),
            ("-", Field::Single(bits)) => Field::Single(bits ^ 1 << 31),
            ("-", Field::Double(value)) => Field::Double(-value),
            ("~", Field::Integer(value)) => Field::Integer(!value),
            ("!", Field::Name(name, 0)) => Field::Not(name),
            _ => Field::Other,
        },
        // Our addresses are all generic.
        "generic" if lexer.eat("(") => list(lexer, ")", depth)?.pop().unwrap_or(Field::Other),
        // A mask such as `0xff(x)`.
        _ if (token.is_name() || token.is_number()) && lexer.eat("(") => {
            list(lexer, ")", depth).map(|_| Field::Other)?
        }
        text if token.is_name() => Field::Name(text, 0),
        text if token.is_number() => literal(text).ok_or_else(|| token.expected("a number"))?,
        _ => return Err(token.expected("an operand")),
    })
}

pub fn field<'a>(lexer: &mut Lexer<'a>, depth: usize) -> Parsed<Field<'a>> {
    let mut left = term(lexer, depth)?;
    while let operator @ ("+" | "-" | "|" | "*" | "/" | "&" | "^" | "<" | ">") = lexer.peek().text {
        lexer.take();
        lexer.eat(if matches!(operator, "<" | ">") { operator } else { "=" });
        left = match (left, operator, term(lexer, depth)?) {
            (Field::Name(name, offset), "+", Field::Integer(more)) => Field::Name(name, offset.wrapping_add(more)),
            (Field::Name(name, offset), "-", Field::Integer(less)) => Field::Name(name, offset.wrapping_sub(less)),
            (Field::Integer(value), "+", Field::Integer(more)) => Field::Integer(value.wrapping_add(more)),
            (Field::Name(first, 0), "|", Field::Name(second, 0)) => Field::Both(first, second),
            _ => Field::Other,
        };
    }
    Ok(left)
}

/// What follows `name:`.
fn labelled<'a>(lexer: &mut Lexer<'a>, name: &'a str, line: usize) -> Parsed<Statement<'a>> {
    let mut labels = Vec::new();
    if lexer.eat(".branchtargets") {
        while labels.is_empty() || lexer.eat(",") {
            labels.push(lexer.name()?);
        }
        lexer.expect(";")?;
    } else if lexer.eat(".callprototype") || lexer.eat(".calltargets") {
        lexer.skip_past(";")?;
    } else {
        return Ok(Statement::Label(name, line));
    }
    Ok(Statement::Targets(name, labels))
}

/// The statements up to and including `end`.
pub fn block<'a>(lexer: &mut Lexer<'a>, end: &str, depth: usize) -> Parsed<Vec<Statement<'a>>> {
    let mut all = Vec::new();
    while !lexer.eat(end) {
        let start = lexer.peek();
        match start.text {
            "{" if depth == NESTING => return Err(start.error(format!("this is nested more than {NESTING} deep"))),
            "{" => {
                lexer.take();
                all.push(Statement::Block(block(lexer, "}", depth + 1)?));
            }
            ";" => _ = lexer.take(),
            ".loc" | ".file" => lexer.skip_line(),
            ".pragma" => lexer.skip_past(";")?,
            text if text.starts_with('.') => {
                let words = directives(lexer)?;
                all.extend(variables(lexer, &words)?.into_iter().map(Statement::Declaration));
            }
            _ => {
                let guard = match (lexer.eat("@"), lexer.eat("!")) {
                    (true, is_negated) => {
                        Some(lexer.name().map(|it| if is_negated { Field::Not(it) } else { Field::Name(it, 0) })?)
                    }
                    (false, false) => None,
                    (false, true) => return Err(start.expected("an instruction")),
                };
                let mnemonic = lexer.name().map_err(|_| lexer.peek().expected("an instruction"))?;
                all.push(match guard {
                    None if lexer.eat(":") => labelled(lexer, mnemonic, start.line)?,
                    _ => Statement::Instruction(Instruction {
                        line: start.line,
                        guard,
                        mnemonic,
                        fields: list(lexer, ";", 0)?,
                    }),
                });
            }
        }
    }
    Ok(all)
}

/// The names of values and addresses in `field`.
pub fn names<'a>(field: &Field<'a>) -> Vec<&'a str> {
    match field {
        Field::Name(name, _) => vec![name],
        Field::Vector(all) | Field::Address(all) | Field::List(all) => all.iter().flat_map(names).collect(),
        _ => Vec::new(),
    }
}
