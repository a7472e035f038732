//! What a C++ function's mangled name says about its parameters.

/// The kinds of type that a guess of inputs tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Pointer,
    Integer,
    Float,
    /// A class, an enumeration, or the result of an expression.
    Other,
}

/// The kind of each parameter of `symbol`, if that is a mangled name.
pub fn parameter_kinds(symbol: &str) -> Option<Vec<Kind>> {
    let text = cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok()?;
    let inside = text.strip_suffix(')')?;
    // From the end, since the name and the result may have parentheses too.
    let (mut kinds, mut depth, mut end) = (Vec::new(), 0, inside.len());
    for (position, c) in inside.char_indices().rev() {
        match c {
            ',' | '(' if depth == 0 => {
                kinds.insert(0, kind_of(inside[position + 1..end].trim()));
                if c == '(' {
                    return Some(kinds);
                }
                end = position;
            }
            ')' | '>' => depth += 1,
            '(' | '<' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn kind_of(spelling: &str) -> Kind {
    const INTEGERS: [&str; 7] = ["bool", "char", "short", "int", "long", "signed", "unsigned"];
    match spelling {
        "float" | "double" => Kind::Float,
        _ if spelling.ends_with(['*', '&']) => Kind::Pointer,
        _ if spelling.split(' ').all(|word| INTEGERS.contains(&word)) => Kind::Integer,
        _ => Kind::Other,
    }
}

#[test]
fn kinds_follow_the_mangled_name() {
    use Kind::*;
    assert_eq!(parameter_kinds("_Z1kPKfmdS0_"), Some(vec![Pointer, Integer, Float, Pointer]));
    // `void k<long long>(long long, Pair<int, float>, int*)`
    assert_eq!(parameter_kinds("_Z1kIxEvT_4PairIifEPi"), Some(vec![Integer, Other, Pointer]));
    assert_eq!(parameter_kinds("plain"), None);
}
