//! `check` and `validate` for every kernel of a file. The command and the library both come through here.

use std::sync::LazyLock;

use rayon::prelude::*;

use crate::check::{self, Checked, Outcome, Settings, Side, Target};
use crate::format::{File, Pairs, Refusal, Refused, SourceLines, Use};
use crate::kernel::{Interface, Kernel, Name, SyntaxError, Verdict};
use crate::machine::Kind;

/// Why files could not be checked at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The only file, or the one that the compiler read, is malformed.
    #[error("{0}")]
    Source(SyntaxError),
    /// The compiler's output is malformed.
    #[error("in the output: {0}")]
    Output(SyntaxError),
    /// A file is of no kind that can be used here, or a setting does not fit it.
    #[error("{0}")]
    Unusable(String),
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// Only the kernel or function of this name.
    pub kernel: Option<&'a str>,
    /// The kernels or functions to leave out.
    pub except: &'a [Name],
    /// If there are none, those that suit the file.
    pub machines: &'a [String],
    pub settings: &'a Settings,
    /// Whether rows keep their kernels and programs, which take much memory.
    pub keeps_code: bool,
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

pub enum Progress<'a> {
    /// This many more rows are to come.
    Found(usize),
    Started(&'a str),
    Finished,
}

/// One kernel's results.
pub struct Row {
    pub kernel: Option<Kernel>,
    pub checked: Vec<Checked>,
    /// Whether the machines run our own lowerings.
    pub is_lowered: bool,
}

impl Request<'_> {
    /// The row of each job, made on all cores.
    fn rows<T: Sync>(
        &self,
        jobs: &[(Name, T)],
        row: impl Fn(&Name, &T) -> Result<Row, Error> + Sync,
    ) -> Result<Vec<Row>, Error> {
        (self.progress)(Progress::Found(jobs.len()));
        let watched = |(name, job): &(Name, T)| {
            (self.progress)(Progress::Started(name));
            let mut row = row(name, job)?;
            if !self.keeps_code {
                row.kernel = None;
                row.checked.iter_mut().for_each(|checked| (checked.subject, checked.issued) = (None, Vec::new()));
            }
            (self.progress)(Progress::Finished);
            Ok(row)
        };
        // One job at a time, so that a slow function holds up no other. The first error in the file wins.
        jobs.par_iter().with_max_len(1).map(watched).collect::<Vec<_>>().into_iter().collect()
    }

    /// The targets asked for, or else `usual` and those that the file's `expect` lines name.
    fn targets(
        &self,
        file: &File,
        usual: &[String],
        malformed: fn(SyntaxError) -> Error,
    ) -> Result<Vec<Target>, Error> {
        let mut names: Vec<String> =
            Target::list(usual).map_err(Error::Unusable)?.iter().map(|it| it.name().into()).collect();
        for expect in file.declared().iter().flat_map(|interface| &interface.expects) {
            let at = |message| malformed(SyntaxError::new(expect.line.number().unwrap_or(1), 1, message));
            names.push(Target::named(&expect.machine).map_err(at)?.name().into());
        }
        Target::list(if self.machines.is_empty() { &names } else { self.machines }).map_err(Error::Unusable)
    }

    /// The machines that a program for `own` is to run on.
    fn machines_for(
        &self,
        file: &File,
        own: &str,
        malformed: fn(SyntaxError) -> Error,
    ) -> Result<Vec<&'static Kind>, Error> {
        let mut machines = Vec::new();
        for target in self.targets(file, &[own.into()], malformed)? {
            match target.machine() {
                Some(machine) if machine.shares_programs_with(own) => machines.push(machine),
                _ if self.machines.iter().any(|name| name == "all") => {}
                _ => return Err(Error::Unusable(format!("a program for {own} cannot run on {}", target.name()))),
            }
        }
        Ok(machines)
    }
}

/// Refuses a pin that none of `interfaces` has, unless there is none to have it, and one that cannot be obeyed.
pub fn verify_pins(settings: &Settings, interfaces: impl Iterator<Item = Interface>) -> Result<(), Error> {
    if settings.pins.is_empty() {
        return Ok(());
    }
    let (mut unused, mut first) = (settings.pins.clone(), None);
    for interface in interfaces {
        for pin in &settings.pins {
            if pin.applies_to(&interface).map_err(Error::Unusable)? {
                unused.retain(|other| other != pin);
            }
        }
        first.get_or_insert(interface);
    }
    let (Some(pin), Some(first)) = (unused.first(), first) else { return Ok(()) };
    let names: Vec<&str> = first.given_names().take(20).collect();
    Err(Error::Unusable(format!(
        "there is no argument or buffer `{}`; `{}` has: {}",
        pin.name,
        first.name,
        names.join(", ")
    )))
}

/// What an unsupported construct leaves of a result. Malformed code is an error for the whole file.
fn unknown(name: &Name, machine: &str, side: Side, refusal: Refusal) -> Result<Checked, Error> {
    match (refusal, side) {
        (Refusal::Malformed(error), Side::Before) => Err(Error::Source(error)),
        (Refusal::Malformed(error), Side::After) => Err(Error::Output(error)),
        (Refusal::Unsupported { line, message }, _) => {
            let mut outcome = Outcome::new(name, machine, Verdict::Unknown, message);
            outcome.point_at(side, line, "here");
            Ok(outcome.into())
        }
    }
}

fn expect(checked: &mut [Checked], declared: Option<&Interface>) {
    for Checked { outcome, .. } in checked {
        let mut expects = declared.iter().flat_map(|interface| &interface.expects);
        outcome.expected = expects.find(|expect| expect.machine == outcome.machine).map(|expect| expect.verdict);
    }
}

/// Names the lines of source code behind the lines at fault.
pub fn add_source_lines(outcome: &mut Outcome, source_of: impl Fn(Side, usize) -> Option<String>) {
    for spot in &mut outcome.spots {
        spot.source = source_of(spot.side, spot.line);
    }
    for warning in &mut outcome.warnings {
        let lines = warning.line.into_iter().chain(warning.other_line);
        warning.sources = lines.filter_map(|line| source_of(Side::Before, line)).collect();
    }
}

pub fn check_text(text: &str, request: &Request) -> Result<Vec<Row>, Error> {
    let settings = request.settings;
    let file = File::parse(text, settings.launch).map_err(Error::Source)?;
    let is_wanted = |(name, _): &(Name, usize)| {
        request.kernel.is_none_or(|wanted| wanted == &**name) && !request.except.contains(name)
    };
    let jobs: Vec<(Name, usize)> = file.names.iter().cloned().zip(0..).filter(is_wanted).collect();
    verify_pins(
        settings,
        jobs.iter().filter_map(|&(_, unit)| Some(file.subject(unit, None, None).ok()?.interface().clone())),
    )?;
    let lines = LazyLock::new(|| SourceLines::new(text));
    request.rows(&jobs, |name, &unit| {
        let mut row = Row { kernel: None, checked: Vec::new(), is_lowered: file.machine(unit).is_none() };
        if let Some(own) = file.machine(unit) {
            for machine in request.machines_for(&file, own, Error::Source)? {
                row.checked.push(match file.subject(unit, None, Some(machine)) {
                    Ok(program) => {
                        let outcome = check::check_alone(&program, file.declared().is_some(), settings);
                        Checked { subject: Some(program), ..outcome.into() }
                    }
                    Err(refusal) => unknown(name, machine.name, Side::Before, refusal)?,
                });
            }
        } else {
            let targets = request.targets(&file, &[], Error::Source)?;
            match file.source(unit, Use::Run) {
                Ok(source) => {
                    (row.checked, row.kernel) = (check::check(&source, &targets, settings), Some(source.kernel))
                }
                Err(refusal) => {
                    for target in targets {
                        row.checked.push(unknown(name, target.name(), Side::Before, refusal.clone())?);
                    }
                }
            }
        }
        expect(&mut row.checked, file.declared());
        row.checked.iter_mut().for_each(|checked| add_source_lines(&mut checked.outcome, |_, line| lines.of(line)));
        Ok(row)
    })
}

/// The kernels or functions of `before` of which two compilers made the same code.
pub fn compiled_alike(before: &str, outputs: [&str; 2], request: &Request) -> Vec<Name> {
    let parse = |text| File::parse(text, request.settings.launch).ok();
    if outputs[0] == outputs[1] {
        let is_wanted = |name: &Name| request.kernel.is_none_or(|wanted| wanted == &**name);
        return parse(before).into_iter().flat_map(|file| file.names).filter(is_wanted).collect();
    }
    let [Some(ours), Some(theirs)] = outputs.map(|after| Some(Pairs::new(parse(before)?, parse(after)?))) else {
        return Vec::new();
    };
    ours.names(request.kernel).into_par_iter().filter(|name| ours.is_like(&theirs, name)).collect()
}

pub fn validate_texts([before, after]: [&str; 2], request: &Request) -> Result<Vec<Row>, Error> {
    let settings = request.settings;
    let lines = [before, after].map(|text| LazyLock::new(move || SourceLines::new(text)));
    let before = File::parse(before, settings.launch).map_err(Error::Source)?;
    let after = File::parse(after, settings.launch).map_err(Error::Output)?;
    let are_listings = before.is_listing() && after.is_listing();
    if !are_listings
        && !before.names.is_empty()
        && let Some(machine) = before.machine(0)
    {
        return Err(Error::Unusable(format!("this is a program for {machine}, and a kernel is needed here")));
    }
    // A program is read once for each machine. A kernel runs as independent lanes, and is lowered for those.
    let own_machine = after.names.first().and_then(|_| after.machine(0));
    let (readings, lowerings): (Vec<Option<&Kind>>, Vec<&Kind>) = match own_machine {
        Some(own) => (request.machines_for(&after, own, Error::Output)?.into_iter().map(Some).collect(), Vec::new()),
        None if request.machines.is_empty() => (vec![None], Vec::new()),
        None => (
            vec![None],
            Target::list(request.machines).map_err(Error::Unusable)?.iter().filter_map(|it| it.machine()).collect(),
        ),
    };
    let expects = own_machine.and(after.declared().cloned());
    let pairs = Pairs::new(before, after);
    let names = pairs.names(request.kernel).into_iter().filter(|name| !request.except.contains(name));
    let jobs: Vec<(Name, ())> = names.map(|name| (name, ())).collect();
    let interface = |(name, ()): &(Name, ())| match pairs.listings(name, None) {
        Some(listings) => Some(listings.ok()?[0].interface().clone()),
        None => Some(pairs.read(name, None).ok()?.0.kernel.interface),
    };
    verify_pins(settings, jobs.iter().filter_map(interface))?;
    request.rows(&jobs, |name, ()| {
        let mut row = Row { kernel: None, checked: Vec::new(), is_lowered: own_machine.is_none() };
        for &machine in &readings {
            let machine_name = machine.map_or("reference", |machine| machine.name);
            let checked = match pairs.listings(name, machine) {
                Some(listings) => listings.map(|listings| {
                    let outcome = check::compare_listings(&listings, settings);
                    let [_, second] = listings;
                    vec![Checked { subject: Some(second), ..outcome.into() }]
                }),
                None => pairs.read(name, machine).map(|(source, output)| {
                    let mut checked = check::validate(&source, &output, &lowerings, settings);
                    (checked[0].subject, row.kernel) = (Some(output), Some(source.kernel));
                    checked
                }),
            };
            match checked {
                Ok(checked) => row.checked.extend(checked),
                Err(Refused::Before(refusal)) => row.checked.push(unknown(name, machine_name, Side::Before, refusal)?),
                Err(Refused::After(refusal)) => row.checked.push(unknown(name, machine_name, Side::After, refusal)?),
            }
        }
        expect(&mut row.checked, expects.as_ref());
        for checked in &mut row.checked {
            add_source_lines(&mut checked.outcome, |side, line| lines[side as usize].of(line));
        }
        Ok(row)
    })
}
