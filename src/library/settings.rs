//! The options of the command, for callers in Rust.

use std::time::Duration;

use super::files::{Error, Request, Row, check_text, validate_texts, verify_pins};
use crate::check::{self, Checked, Outcome, Pin, Target};
use crate::format::text_of;
use crate::kernel::{Dimensions, Kernel, Source, Verdict, limits};
use crate::machine::{Kind, Loaded, Machine};
use crate::run::{Origin, Subject};

/// How to check. Each method that takes `self` does what the command's option of that name does, and the default is
/// the command's too, but for having no timeout.
///
/// ```
/// use warpcheck::{Settings, Verdict};
///
/// let before = "define i32 @f(i32 %x) {\n %r = udiv i32 %x, 2\n ret i32 %r\n}";
/// let after = before.replace("udiv i32 %x, 2", "ashr i32 %x, 1");
/// let outcomes = Settings::default().validate_files(before, &after)?;
/// assert_eq!(outcomes[0].verdict, Verdict::Mismatch);
/// assert!(outcomes[0].input().is_some());
///
/// let outcomes = Settings::default().pin("x", &[6]).validate_files(before, &after)?;
/// assert_eq!(outcomes[0].verdict, Verdict::Ok);
/// # Ok::<(), warpcheck::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    checking: check::Settings,
    machines: Vec<String>,
    kernel: Option<String>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { checking: check::Settings::usual(), machines: Vec::new(), kernel: None }
    }
}

impl Settings {
    /// Adds a machine to run on, in place of the usual ones. Also `reference` and `all`.
    pub fn machine(mut self, name: &str) -> Settings {
        self.machines.push(name.into());
        self
    }

    /// Only the kernel or function of this name, in a file that has several.
    pub fn kernel(mut self, name: &str) -> Settings {
        self.kernel = Some(name.into());
        self
    }

    /// The lanes of the warp, which are brought within 1 to 64.
    pub fn lanes(mut self, lanes: u32) -> Settings {
        let lanes = lanes.clamp(1, limits::LANES);
        (self.checking.launch.lanes, self.checking.searches.path_lanes) = (Some(lanes), lanes);
        self
    }

    /// The threads of a block along x, y and z. A size of 0 is taken as 1.
    pub fn threads(mut self, sizes: [u32; 3]) -> Settings {
        self.checking.launch.threads = Some(Dimensions(sizes.map(|size| size.max(1))));
        self
    }

    /// The blocks of the grid along x, y and z. A size of 0 is taken as 1.
    pub fn groups(mut self, sizes: [u32; 3]) -> Settings {
        self.checking.launch.groups = Some(Dimensions(sizes.map(|size| size.max(1))));
        self
    }

    /// The size of dynamic shared memory.
    pub fn shared_bytes(mut self, bytes: u32) -> Settings {
        self.checking.launch.shared_bytes = Some(bytes.into());
        self
    }

    /// Whether to look for data races. By default that is done in a check of IR or a listing.
    pub fn races(mut self, looks: bool) -> Settings {
        self.checking.races = Some(looks);
        self
    }

    /// How many inputs to try besides the kernel's own, up to 100,000.
    pub fn samples(mut self, samples: u32) -> Settings {
        self.checking.samples = samples.min(100_000);
        self
    }

    /// Fixes an argument's value, its value in each lane, or a buffer's first words, as `--arg` and `--buffer` do.
    pub fn pin(mut self, name: &str, values: &[u64]) -> Settings {
        self.checking.pins.push(Pin::new(name, values));
        self
    }

    /// The step bound of one run.
    pub fn max_steps(mut self, steps: u64) -> Settings {
        self.checking.max_steps = steps.clamp(1, 1 << 48);
        self
    }

    /// The most time for one kernel.
    pub fn timeout(mut self, timeout: Duration) -> Settings {
        self.checking.timeout = Some(timeout);
        self
    }

    /// Makes warnings findings.
    pub fn strict(mut self) -> Settings {
        self.checking.strict = true;
        self
    }

    /// Searches every schedule.
    pub fn all_schedules(mut self) -> Settings {
        self.checking.searches.all_schedules = true;
        self
    }

    /// Proves each machine's program for every path.
    pub fn all_paths(mut self) -> Settings {
        self.checking.searches.all_paths = true;
        self
    }

    /// Proves the verdict for all inputs.
    #[cfg(feature = "smt")]
    pub fn all_inputs(mut self) -> Settings {
        self.checking.solving.all_inputs = true;
        self
    }

    /// The solver's queries for inputs that samples miss. With 0 it is not asked.
    #[cfg(feature = "smt")]
    pub fn solve(mut self, queries: u32) -> Settings {
        self.checking.solving.solve = queries;
        self
    }

    /// Runs `kernel` on each machine, and compares that with independent lanes.
    pub fn check(&self, kernel: &Kernel) -> Result<Vec<Outcome>, Error> {
        let targets = Target::list(&self.machines).map_err(Error::Unusable)?;
        Ok(match self.source(kernel, "the kernel")? {
            Ok(source) => outcomes(check::check(&source, &targets, &self.checking)),
            Err(why) => targets.iter().map(|target| malformed(kernel, target.name(), &why)).collect(),
        })
    }

    /// Lowers `kernel` for a machine of your own, runs it, and compares it with independent lanes.
    pub fn check_on<M: Machine>(&self, kernel: &Kernel) -> Result<Outcome, Error> {
        if !self.machines.is_empty() {
            return Err(Error::Unusable(format!("`check_on` runs only on `{}`", M::NAME)));
        }
        let source = match self.source(kernel, "the kernel")? {
            Ok(source) => source,
            Err(why) => return Ok(malformed(kernel, M::NAME, &why)),
        };
        Ok(match M::lower(&source.kernel, &self.checking.options) {
            Ok(program) => {
                let program = Subject::Program(Loaded::<M>::boxed(program), Origin::Lowered);
                check::validate(&source, &program, &[], &self.checking).remove(0).outcome
            }
            Err(why) => Outcome::new(&kernel.interface.name, M::NAME, Verdict::Unknown, why.0),
        })
    }

    /// Whether `after` does only what `before` could. That is the first outcome. One follows for each machine that
    /// was named, and for a hang that the pass brought into lockstep.
    pub fn validate(&self, before: &Kernel, after: &Kernel) -> Result<Vec<Outcome>, Error> {
        let named = if self.machines.is_empty() { Ok(Vec::new()) } else { Target::list(&self.machines) };
        let machines: Vec<&Kind> = named.map_err(Error::Unusable)?.into_iter().filter_map(Target::machine).collect();
        Ok(match (self.source(before, "the kernel")?, self.launched(after, "the output")) {
            (_, Err(why)) => vec![malformed(after, "reference", &why)],
            (Err(why), _) => vec![malformed(before, "reference", &why)],
            (Ok(source), Ok(output)) => outcomes(check::validate(&source, &output.into(), &machines, &self.checking)),
        })
    }

    /// Checks every kernel or program in the contents of a file of any format.
    pub fn check_file(&self, contents: impl AsRef<[u8]>) -> Result<Vec<Outcome>, Error> {
        let text = text_of(contents.as_ref()).map_err(Error::Unusable)?;
        self.outcomes_of(|request| check_text(&text, request))
    }

    /// Validates a compiler's output against its input, both as the contents of files of any format.
    pub fn validate_files(&self, before: impl AsRef<[u8]>, after: impl AsRef<[u8]>) -> Result<Vec<Outcome>, Error> {
        let [before, after] = [before.as_ref(), after.as_ref()].map(|bytes| text_of(bytes).map_err(Error::Unusable));
        let (before, after) = (before?, after?);
        self.outcomes_of(|request| validate_texts([&before, &after], request))
    }

    fn outcomes_of(&self, rows: impl FnOnce(&Request) -> Result<Vec<Row>, Error>) -> Result<Vec<Outcome>, Error> {
        let (kernel, settings) = (self.kernel.as_deref(), &self.checking);
        let rows = rows(&Request {
            kernel,
            machines: &self.machines,
            settings,
            except: &[],
            keeps_code: false,
            progress: &|_| {},
        })?;
        if rows.is_empty() {
            return Err(Error::Unusable(super::nothing_to_check(kernel)));
        }
        Ok(outcomes(rows.into_iter().flat_map(|row| row.checked)))
    }

    /// The kernel with the launch that was asked for, or why it is malformed.
    fn launched(&self, kernel: &Kernel, role: &str) -> Result<Source, String> {
        let mut kernel = kernel.clone();
        kernel.interface.lanes = self.checking.launch.lanes.unwrap_or(kernel.interface.lanes);
        kernel.verify().map_err(|error| format!("{role} is malformed: {error}"))?;
        kernel.launch_as(&self.checking.launch).map_err(|why| format!("{role} cannot be launched: {why}"))?;
        Ok(kernel.into())
    }

    fn source(&self, kernel: &Kernel, role: &str) -> Result<Result<Source, String>, Error> {
        if self.kernel.as_deref().is_some_and(|wanted| wanted != &*kernel.interface.name) {
            return Err(Error::Unusable(super::nothing_to_check(self.kernel.as_deref())));
        }
        let source = self.launched(kernel, role);
        verify_pins(&self.checking, source.iter().map(|source| source.kernel.interface.clone()))?;
        Ok(source)
    }
}

/// A malformed kernel is a fault of whoever made it, and is not run.
fn malformed(kernel: &Kernel, machine: &str, why: &str) -> Outcome {
    Outcome::new(&kernel.interface.name, machine, Verdict::Fault, why)
}

fn outcomes(checked: impl IntoIterator<Item = Checked>) -> Vec<Outcome> {
    checked.into_iter().map(|checked| checked.outcome).collect()
}
