//! The tables of ALU instructions, `scalar.table` and `vector.table`.
//!
//! A row is one family: `mnemonics | width | operands | formula`. An operand has the row's width unless it
//! gives its own, as in `b:32`, or is a mask with one bit a lane, as in `m:mask`. `+clamp` after a mnemonic is the
//! form with that modifier. [`super::formula`] explains the last column.
//!
//! `set NAME key=text …` lists the members of a family. A row stands for every choice of the sets that it names:
//! `{NAME}` is the key in a mnemonic, and the text elsewhere. A key with no `=` is its own text.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits(u8),
    Mask,
}

/// One instruction with one number of operands.
#[derive(Clone, Debug)]
pub struct Form {
    pub width: u8,
    pub operands: Vec<(String, Kind)>,
    pub formula: String,
}

pub static FORMS: LazyLock<FxHashMap<String, Vec<Form>>> = LazyLock::new(|| {
    let mut forms = FxHashMap::<String, Vec<Form>>::default();
    for (mnemonics, rest) in [include_str!("scalar.table"), include_str!("vector.table")].into_iter().flat_map(rows) {
        let form = form(&rest).unwrap_or_else(|| panic!("the row for {mnemonics} is malformed"));
        for mnemonic in mnemonics.split_whitespace() {
            forms.entry(mnemonic.into()).or_default().push(form.clone());
        }
    }
    forms
});

/// Each member of each family, as its mnemonics and its other columns.
fn rows(table: &str) -> Vec<(String, String)> {
    let mut sets = FxHashMap::<String, Vec<(&str, &str)>>::default();
    let mut all = Vec::new();
    for line in table.lines().filter(|line| !line.starts_with('#')) {
        if let Some((name, members)) = line.strip_prefix("set ").and_then(|set| set.split_once(' ')) {
            let members = members.split_whitespace().map(|member| member.split_once('=').unwrap_or((member, member)));
            sets.entry(format!("{{{name}}}")).or_default().extend(members);
        } else if let Some((mnemonics, rest)) = line.split_once('|') {
            let mut family = vec![(mnemonics.to_string(), rest.to_string())];
            for (hole, members) in sets.iter().filter(|(hole, _)| mnemonics.contains(*hole)) {
                let choices = family.iter().flat_map(|row| members.iter().map(move |member| (row, member)));
                family =
                    choices.map(|(row, (key, text))| (row.0.replace(hole, key), row.1.replace(hole, text))).collect();
            }
            all.extend(family);
        }
    }
    all
}

fn form(columns: &str) -> Option<Form> {
    let mut columns = columns.split('|').map(str::trim);
    let width = columns.next()?.parse().ok()?;
    let operand = |text: &str| match text.split_once(':') {
        None => Some((text.into(), Kind::Bits(width))),
        Some((name, "mask")) => Some((name.into(), Kind::Mask)),
        Some((name, bits)) => Some((name.into(), Kind::Bits(bits.parse().ok()?))),
    };
    let operands = columns.next()?.split_whitespace().map(operand).collect::<Option<_>>()?;
    Some(Form { width, operands, formula: columns.next()?.into() })
}
