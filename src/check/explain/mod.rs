//! Words for people. Everything else in `check` decides from data. Only the terminal looks at these words again, to leave
//! out what its table already says.

mod evidence;
mod explainer;
mod first_wrong;
mod function;
mod hang;
mod input;
mod peers;
mod race;
mod replay;
mod shared_registers;

#[cfg(feature = "smt")]
pub use evidence::scope;
pub use evidence::{counted, is_counter, put_into_words};
pub use explainer::{Expected, Explainer, explain_alarm, last_write};
pub use hang::{final_cycle, line_at};
pub use input::{describe_input, describe_launch};
pub use race::explain_race;
pub use replay::replay_alone;
