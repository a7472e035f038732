//! The syntax of a module: its variables and its functions.

use std::sync::OnceLock;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lex::{Lexer, Parsed};
use super::statements::{Field, Statement, block, field, instructions, names};
use super::types::Type;
use crate::kernel::{Dimensions, Name};

pub const SPACES: [&str; 6] = ["reg", "param", "local", "shared", "const", "global"];

#[derive(Clone, Debug, Default)]
pub struct Variable<'a> {
    pub name: &'a str,
    /// One of [`SPACES`].
    pub space: &'a str,
    /// `None` for a type that is not modelled, such as a texture reference.
    pub of: Option<Type>,
    /// 1 for a scalar, and 0 for an array of no stated size.
    pub elements: u64,
    pub is_array: bool,
    /// How many names `%r<N>` declares.
    pub family: Option<u64>,
    pub is_extern: bool,
    pub is_visible: bool,
    pub is_pointer: bool,
    pub initial: Option<Vec<Field<'a>>>,
}

impl Variable<'_> {
    pub fn bytes(&self) -> Option<u64> {
        Some(self.of?.bytes().saturating_mul(self.elements))
    }
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub line: usize,
    pub is_kernel: bool,
    pub is_visible: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub required_block: Option<Dimensions>,
    pub largest_block: Option<Dimensions>,
    pub body: Option<Vec<Statement<'a>>>,
}

#[derive(Default)]
pub struct Module<'a> {
    pub(super) functions: IndexMap<&'a str, Function<'a>, FxBuildHasher>,
    pub(super) variables: FxHashMap<&'a str, Variable<'a>>,
    pub(super) has_wide_addresses: bool,
    names_of_addresses: OnceLock<FxHashSet<Name>>,
}

/// Every module opens with its version.
pub fn is_module(text: &str) -> bool {
    Lexer::new(text).peek().text == ".version"
}

/// The directives before a name, each without its dot.
pub fn directives<'a>(lexer: &mut Lexer<'a>) -> Parsed<Vec<&'a str>> {
    let mut words = Vec::new();
    while let Some(joined) = lexer.peek().text.strip_prefix('.') {
        lexer.take();
        words.extend(joined.split('.'));
        match words.last() {
            Some(&"align") => _ = lexer.integer()?,
            Some(&"attribute") => lexer.skip_past(")")?,
            _ => {}
        }
    }
    Ok(words)
}

/// One name of a declaration that starts with the directives `words`.
fn variable<'a>(lexer: &mut Lexer<'a>, words: &[&'a str]) -> Parsed<Variable<'a>> {
    let has = |word| words.contains(&word);
    let space = words.iter().find(|word| SPACES.contains(word));
    let vector = words.iter().find_map(|word| word.strip_prefix('v')?.parse().ok());
    let mut variable = Variable {
        space: space.ok_or_else(|| lexer.peek().expected("a directive that names a state space"))?,
        name: lexer.name()?,
        of: words.iter().find_map(|word| Type::named(word)),
        elements: vector.unwrap_or(1),
        is_array: vector.is_some(),
        is_extern: has("extern"),
        is_visible: has("visible") || has("weak") || has("common"),
        is_pointer: has("ptr"),
        ..Variable::default()
    };
    if lexer.eat("<") {
        variable.family = Some(lexer.integer()?);
        lexer.expect(">")?;
    }
    while lexer.eat("[") {
        let length = if lexer.peek().text == "]" { 0 } else { lexer.integer()? };
        (variable.elements, variable.is_array) = (variable.elements.saturating_mul(length), true);
        lexer.expect("]")?;
    }
    if lexer.eat("=") {
        let values = match field(lexer, 0)? {
            Field::Vector(values) => values,
            value => vec![value],
        };
        variable.elements = variable.elements.max(values.len() as u64);
        variable.initial = Some(values);
    }
    Ok(variable)
}

/// The rest of a declaration that starts with the directives `words`.
pub fn variables<'a>(lexer: &mut Lexer<'a>, words: &[&'a str]) -> Parsed<Vec<Variable<'a>>> {
    let mut all = vec![variable(lexer, words)?];
    while lexer.eat(",") {
        all.push(variable(lexer, words)?);
    }
    lexer.expect(";")?;
    Ok(all)
}

/// A list in parentheses, if one is next.
fn parameters<'a>(lexer: &mut Lexer<'a>) -> Parsed<Vec<Variable<'a>>> {
    let mut all = Vec::new();
    if lexer.eat("(") && !lexer.eat(")") {
        while all.is_empty() || lexer.eat(",") {
            let words = directives(lexer)?;
            all.push(variable(lexer, &words)?);
        }
        lexer.expect(")")?;
    }
    Ok(all)
}

fn dimensions(lexer: &mut Lexer) -> Parsed<Dimensions> {
    let (start, mut sizes) = (lexer.peek(), vec![lexer.integer()?.to_string()]);
    while lexer.eat(",") {
        sizes.push(lexer.integer()?.to_string());
    }
    sizes.join(",").parse().map_err(|why: String| start.error(why))
}

fn function<'a>(lexer: &mut Lexer<'a>, words: &[&str]) -> Parsed<Function<'a>> {
    let mut function = Function {
        line: lexer.peek().line,
        is_kernel: words.contains(&"entry"),
        is_visible: words.contains(&"visible"),
        results: parameters(lexer)?,
        name: lexer.name()?,
        parameters: parameters(lexer)?,
        ..Function::default()
    };
    loop {
        let token = lexer.take();
        match token.text {
            ";" => return Ok(function),
            "{" => return Ok(Function { body: Some(block(lexer, "}", 0)?), ..function }),
            ".reqntid" => function.required_block = Some(dimensions(lexer)?),
            ".maxntid" => function.largest_block = Some(dimensions(lexer)?),
            ".pragma" => lexer.skip_past(";")?,
            // The others only tune the code.
            text if text.starts_with('.') || text == "," || token.is_number() => {}
            _ => return Err(token.expected("a function's body")),
        }
    }
}

impl<'a> Module<'a> {
    /// The names that a `mov` or a first value has. Those of functions stand for their addresses there.
    pub(super) fn names_of_addresses(&self) -> &FxHashSet<Name> {
        self.names_of_addresses.get_or_init(|| {
            let code = self.functions.values().filter_map(|function| function.body.as_deref()).flat_map(instructions);
            let moved = code.filter(|instruction| instruction.stem() == "mov").flat_map(|it| &it.fields);
            let initial = self.variables.values().flat_map(|variable| variable.initial.iter().flatten());
            moved.chain(initial).flat_map(names).map(Name::from).collect()
        })
    }

    pub fn parse(text: &'a str) -> Parsed<Module<'a>> {
        let (lexer, mut module) = (&mut Lexer::new(text), Module::default());
        loop {
            let start = lexer.peek();
            match start.text {
                "" => return Ok(module),
                ".version" => _ = (lexer.take(), lexer.take()),
                ".target" => {
                    lexer.take();
                    while lexer.name().map(|_| lexer.eat(","))? {}
                }
                ".address_size" => {
                    lexer.take();
                    module.has_wide_addresses = lexer.integer()? == 64;
                }
                ".file" | ".loc" | "@" => lexer.skip_line(),
                ".section" => lexer.skip_past("}")?,
                ".pragma" | ".alias" => lexer.skip_past(";")?,
                text if text.starts_with('.') => {
                    let words = directives(lexer)?;
                    if !words.contains(&"entry") && !words.contains(&"func") {
                        module.variables.extend(variables(lexer, &words)?.into_iter().map(|it| (it.name, it)));
                        continue;
                    }
                    let function = function(lexer, &words)?;
                    let is_defined = module.functions.get(function.name).is_some_and(|known| known.body.is_some());
                    match (is_defined, function.body.is_some()) {
                        (true, true) => return Err(start.error(format!("`{}` is defined twice", function.name))),
                        (true, false) => {}
                        (false, _) => _ = module.functions.insert(function.name, function),
                    }
                }
                _ => return Err(start.expected("a directive")),
            }
        }
    }
}
