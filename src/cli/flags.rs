//! The options that were typed. Each is obeyed or refused, never ignored.

use std::fmt::Display;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use strum::{EnumMessage, VariantArray};

use crate::error::Error;
use crate::machine::{Fault, Kind};

/// The options of searches.
pub const SEARCHES: [&str; 8] =
    ["all-schedules", "all-paths", "progress", "fairness", "without", "no-reductions", "max-states", "max-memory"];

/// The options that bear on no one verdict, or that the command which replays one spells for itself.
const NOT_REPLAYED: [&str; 15] = [
    "machine",
    "json",
    "junit",
    "html",
    "sarif",
    "verbose",
    "baseline",
    "save-baseline",
    "fail-on-unknown",
    "jobs",
    "pass",
    "lit",
    "bin",
    "out",
    "time",
];

/// Reads one of an enum's variants by its name. Their doc comments are the help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Display + Clone + Send + Sync + 'static,
{
    let value = |variant: &T| PossibleValue::new(variant.to_string()).help(variant.get_documentation());
    let variant =
        |name: String| T::VARIANTS.iter().find(|variant| variant.to_string() == name).cloned().ok_or("no such value");
    PossibleValuesParser::new(T::VARIANTS.iter().map(value)).try_map(variant)
}

/// Each option by its long name, with its value if it takes one.
#[derive(Default)]
pub struct Typed(Vec<(String, Option<String>)>);

impl Typed {
    pub fn of(command: &Command, matches: &ArgMatches) -> Typed {
        let mut typed = Vec::new();
        for arg in command.get_arguments() {
            let id = arg.get_id().as_str();
            let (Some(long), Some(ValueSource::CommandLine)) = (arg.get_long(), matches.value_source(id)) else {
                continue;
            };
            for value in matches.get_raw(id).into_iter().flatten() {
                let value = arg.get_action().takes_values().then(|| value.to_string_lossy().into_owned());
                typed.push((long.into(), value));
            }
        }
        Typed(typed)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(long, _)| long == name)
    }

    /// Refuses the first of `names` that was typed. `when` ends the sentence.
    pub fn refuse(&self, names: &[&str], when: &str) -> Result<(), Error> {
        match names.iter().find(|name| self.has(name)) {
            Some(name) => Err(Error(format!("--{name} would do nothing {when}"))),
            None => Ok(()),
        }
    }

    /// Refuses the options that bear on none of the machines that `run`, or that kernels are `lowered` for.
    pub fn refuse_for(&self, run: &[&str], lowered: &[&str], fault: Option<Fault>) -> Result<(), Error> {
        self.refuse_other_lowerings(lowered, fault)?;
        if !run.contains(&"reference") {
            self.refuse(&["progress", "fairness"], "unless the reference runs (--machine reference)")?;
        }
        if run.iter().all(|&machine| machine == "reference") {
            self.refuse(&["sides"], "on the reference, which has no order of sides")?;
        }
        Ok(())
    }

    /// Refuses the options of lowerings that none of the machines called `lowered` has.
    pub fn refuse_other_lowerings(&self, lowered: &[&str], fault: Option<Fault>) -> Result<(), Error> {
        let lowers_like = |other: &str| {
            lowered.iter().any(|name| Kind::named(name).is_ok_and(|machine| machine.shares_programs_with(other)))
        };
        if !lowers_like("hanoi") {
            self.refuse(&["bx", "reconverge"], "unless a kernel is lowered for hanoi or barriers")?;
        }
        match fault {
            Some(fault) if !lowers_like(fault.machine()) => {
                self.refuse(&["inject"], &format!("unless a kernel is lowered for {}", fault.machine()))
            }
            _ => Ok(()),
        }
    }

    /// The words that bear on a verdict, the machine aside. `is_obeyed` gets each option by itself.
    pub fn to_replay(&self, is_obeyed: impl Fn(&Typed) -> bool) -> Vec<String> {
        let mut words = Vec::new();
        for option @ (long, value) in &self.0 {
            if !NOT_REPLAYED.contains(&&**long) && is_obeyed(&Typed(vec![option.clone()])) {
                words.push(format!("--{long}"));
                words.extend(value.clone());
            }
        }
        words
    }
}
