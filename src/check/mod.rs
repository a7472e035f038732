//! The checker: one `check` and one `validate`, for every format and every caller.
//!
//! `inputs` makes the source's inputs. `examine` runs the source on each, and a `trial` for each subject has `judge`
//! compare the two, and `schedules` search for other orders. Judging is quick and says little. A failure is then run
//! again with everything logged, and `explain` puts into words only what that replay confirms. `prove` adds what no
//! run can show.
//!
//! For code that declares no input, the launch, the sizes of buffers and the values are guesses. A guess never makes
//! a finding, and never hides one.

mod entries;
mod evidence;
mod examine;
mod explain;
mod hazard;
mod inputs;
mod judge;
mod launch;
mod once;
mod outcome;
mod own_failures;
mod pins;
mod places;
mod prove;
mod races;
mod schedules;
mod searches;
mod settings;
mod target;
mod trial;
mod uniformity;

pub use entries::{Checked, check, check_alone, compare_listings, validate};
pub use explain::{describe_input, final_cycle, is_counter, last_write, line_at};
#[cfg(test)]
pub use inputs::sampled;
pub use once::run_once;
pub use outcome::{Outcome, Picture, Side, Spot, Warning, without_lines};
pub use pins::Pin;
pub use searches::Searches;
pub use settings::{Settings, Solving};
pub use target::Target;
pub use uniformity::check_claims;
