//! The unknowns of a search, and the input that one set of their values stands for.

use std::cell::RefCell;
use std::collections::BTreeMap;

use indexmap::IndexSet;
use z3::ast::BV;

use crate::kernel::{ArgId, ArgValue, BufferId, Interface};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unknown {
    /// A 32-bit word of an `input` buffer.
    Word(BufferId, usize),
    /// An argument, in one lane or in all.
    Argument(ArgId, Option<u32>),
    /// What a lane's nth `freeze` of an undefined value picks. No input can set it.
    Pick(u32, u32),
}

/// The unknowns whose values are not those of the first input.
pub type Values = BTreeMap<Unknown, u64>;

/// The unknowns that runs have met so far.
pub struct Unknowns<'a> {
    pub first_input: &'a Interface,
    met: RefCell<IndexSet<Unknown>>,
}

impl<'a> Unknowns<'a> {
    pub fn new(first_input: &'a Interface) -> Unknowns<'a> {
        Unknowns { first_input, met: RefCell::default() }
    }

    /// Its constant. The name says what it is to someone who reads a saved query, and ends in its number.
    pub fn term(&self, unknown: Unknown) -> BV {
        let number = self.met.borrow_mut().insert_full(unknown).0;
        let Interface { buffers, arguments, .. } = self.first_input;
        let (name, index, width) = match unknown {
            Unknown::Word(buffer, index) => (&*buffers[buffer].name, Some(index as u32), 32),
            Unknown::Argument(argument, lane) => (&*arguments[argument].name, lane, arguments[argument].width),
            Unknown::Pick(lane, _) => ("freeze", Some(lane), 64),
        };
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        BV::new_const(
            format!("{name}{}@{number}", index.map(|index| format!("[{index}]")).unwrap_or_default()),
            width.into(),
        )
    }

    /// The unknown that a constant's name stands for.
    pub fn named(&self, name: &str) -> Option<Unknown> {
        self.met.borrow().get_index(name.rsplit_once('@')?.1.trim_end_matches('|').parse().ok()?).copied()
    }

    pub fn input(&self, values: &Values) -> Interface {
        let mut input = self.first_input.clone();
        for (&unknown, &value) in values {
            match unknown {
                Unknown::Word(buffer, index) => set(&mut input.buffers[buffer].initial, index, value as u32),
                Unknown::Argument(argument, lane) => match (&mut input.arguments[argument].value, lane) {
                    (ArgValue::PerLane(all), Some(lane)) => set(all, lane as usize, value),
                    (uniform, _) => *uniform = ArgValue::Uniform(value),
                },
                Unknown::Pick(..) => {}
            }
        }
        input
    }
}

/// Values past the end of a list count as 0.
fn set<T: Default + Clone>(list: &mut Vec<T>, index: usize, value: T) {
    list.resize(list.len().max(index + 1), T::default());
    list[index] = value;
}
