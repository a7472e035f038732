//! What `--require` can ask of a graph.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, VariantNames};

use crate::generate::Shape;
use crate::kernel::text::suggestion;

/// A number that a graph has. Those that answer yes or no are 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumIter, EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Measure {
    /// Some cycle has several entries.
    Irreducible,
    /// There is no cycle.
    Acyclic,
    /// How deep cycles nest.
    LoopDepth,
    /// The most edges that leave one cycle.
    LoopExits,
    /// The blocks that exit.
    Exits,
    /// The sides of some branch can meet, along forward edges, before its post-dominator.
    EarlyJoin,
    /// The size of A(START) on `predicated`.
    NeedsInit,
    /// On `predicated`, some predicate has several defines.
    SharedPredicate,
    /// The most barriers that `hanoi` holds at once.
    Nesting,
}

impl Measure {
    pub fn is_count(self) -> bool {
        !matches!(self, Measure::Irreducible | Measure::Acyclic | Measure::EarlyJoin | Measure::SharedPredicate)
    }
}

/// `irreducible`, `exits=2` or `exits>=2`, or with `!` in front, the opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Requirement {
    pub(super) measure: Measure,
    pub(super) value: usize,
    pub(super) or_more: bool,
    pub(super) negated: bool,
}

impl Requirement {
    pub fn is_met_by(&self, shape: &Shape) -> bool {
        self.measure.of(shape).is_ok_and(|found| self.accepts(found))
    }

    pub(super) fn accepts(&self, found: usize) -> bool {
        (found == self.value || (self.or_more && found > self.value)) != self.negated
    }
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Requirement, String> {
        let text = text.trim();
        // Shells make much of `!`, so it has other spellings.
        let positive = ["!", "not-", "no-"].into_iter().find_map(|negation| text.strip_prefix(negation));
        let rest = positive.unwrap_or(text);
        let (name, number) = rest.split_once('=').map_or((rest, None), |(name, number)| (name, Some(number)));
        let (name, or_more) = name.strip_suffix('>').map_or((name, false), |name| (name, true));
        let measure: Measure = name.parse().map_err(|_| {
            let (all, nearest) = (Measure::VARIANTS.join(", "), suggestion(name, Measure::VARIANTS.iter().copied()));
            format!("there is no requirement `{name}` (there are {all}){nearest}")
        })?;
        let value = match (measure.is_count(), number.map(str::parse::<u16>)) {
            (true, Some(Ok(value))) => value.into(),
            (true, _) => return Err(format!("`{name}` needs a number from 0 to {}, as in `{name}=2`", u16::MAX)),
            (false, None) if !or_more => 1,
            (false, _) => return Err(format!("`{name}` takes no number; its opposite is `not-{name}`")),
        };
        Ok(Requirement { measure, value, or_more, negated: positive.is_some() })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.negated { "not-" } else { "" }, self.measure)?;
        if self.measure.is_count() {
            write!(f, "{}={}", if self.or_more { ">" } else { "" }, self.value)?;
        }
        Ok(())
    }
}

impl TryFrom<String> for Requirement {
    type Error = String;

    fn try_from(text: String) -> Result<Requirement, String> {
        text.parse()
    }
}

impl From<Requirement> for String {
    fn from(requirement: Requirement) -> String {
        requirement.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requirements_read_back() {
        for text in ["irreducible", "not-early-join", "exits=2", "not-loop-depth=0", "nesting>=9"] {
            assert_eq!(text.parse::<Requirement>().unwrap().to_string(), text);
        }
        assert_eq!(" !acyclic".parse::<Requirement>(), "no-acyclic".parse());
    }

    #[test]
    fn mistakes_are_explained() {
        let error = |text: &str| text.parse::<Requirement>().unwrap_err();
        assert!(error("irreducable").ends_with("`irreducible`?"), "{}", error("irreducable"));
        assert!(error("").starts_with("there is no requirement"));
        for text in ["exits", "exits=", "exits=-1", "exits=99999999999999999999", "exits>"] {
            assert!(error(text).contains("needs a number"));
        }
        assert!(error("acyclic=1").contains("takes no number"));
    }
}
