//! How the choices that a machine leaves open are made.

use serde::{Deserialize, Serialize};

use super::Value;

/// Which side of a divergent branch runs first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum SideOrder {
    /// As the machine's rules say.
    #[default]
    Documented,
    /// The taken side first.
    Taken,
    /// The taken side last.
    NotTaken,
}

/// Which lane a store or an atomic serves first.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    strum::EnumMessage,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LaneOrder {
    /// Lane 0 first.
    #[default]
    Lowest,
    /// Lane 0 last.
    Highest,
}

/// Who runs ahead, as far as barriers let it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WarpOrder {
    /// The last warp, and not the first.
    pub is_reversed: bool,
    /// On the reference, one lane at a time does, in the same direction.
    pub parts_lanes: bool,
    /// On the reference, nobody does: a warp's turn ends before each of its writes.
    pub alternates: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schedule {
    pub sides: SideOrder,
    pub lanes: LaneOrder,
    /// Departures from those two orders, for a search and for replaying what it found.
    pub choices: Option<Choices>,
    #[serde(skip)]
    pub frozen: Frozen,
    #[serde(skip)]
    pub warps: WarpOrder,
}

/// What a `freeze` gives in place of undefined bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frozen {
    /// The same bits of this value.
    To(u64),
    /// The same, and an operation whose undefined bits could not be followed exactly picks them for its operands.
    /// All that such a run gives is really possible.
    Narrowly(u64),
    /// They stay undefined, so that one run covers every choice.
    Open,
    /// As `To`, and each opaque value has these bits too. What is still undefined then has another cause.
    WithOpaque(u64),
}

impl Default for Frozen {
    fn default() -> Frozen {
        Frozen::To(0)
    }
}

impl Frozen {
    pub fn apply(self, value: Value) -> Value {
        match self {
            Frozen::To(bits) | Frozen::Narrowly(bits) | Frozen::WithOpaque(bits) => {
                Value::of(value.bits | (bits & value.undefined))
            }
            Frozen::Open => Value { poison: false, ..value },
        }
    }
}

/// A list of choices. Option 0 is what the fixed orders would do, and is taken past the list's end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    /// Whether the order of sides is a choice. The order of lanes that meet at one address always is.
    pub vary_sides: bool,
    pub script: Vec<u8>,
    /// Choices that follow the script over and over, in place of option 0.
    #[serde(default)]
    pub lap: Vec<u8>,
    /// For each choice so far, how many options it had.
    #[serde(skip)]
    pub options: Vec<u8>,
}

impl Choices {
    pub fn choose(&mut self, options: u8) -> u8 {
        let made = self.options.len();
        let repeated = || self.lap.get((made - self.script.len()).checked_rem(self.lap.len())?);
        let chosen = self.script.get(made).or_else(repeated).map_or(0, |&chosen| chosen.min(options - 1));
        self.options.push(options);
        chosen
    }

    /// Moves to the next script that has not been run, if there is one.
    pub fn advance(&mut self) -> bool {
        self.script.resize(self.options.len(), 0);
        while let (Some(chosen), Some(options)) = (self.script.pop(), self.options.pop()) {
            if chosen + 1 < options {
                self.script.push(chosen + 1);
                self.options.clear();
                return true;
            }
        }
        false
    }
}

impl Schedule {
    /// Whether the script is used up, so that a state which comes back will go on coming back.
    pub fn is_fixed(&self) -> bool {
        self.choices.as_ref().is_none_or(|choices| choices.options.len() >= choices.script.len())
    }

    #[inline]
    pub fn taken_first(&mut self, by_rule: bool) -> bool {
        let fixed = match self.sides {
            SideOrder::Documented => by_rule,
            SideOrder::Taken => true,
            SideOrder::NotTaken => false,
        };
        fixed ^ self.choices.as_mut().is_some_and(|choices| choices.vary_sides && choices.choose(2) == 1)
    }
}
