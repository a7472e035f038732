//! What `--machine` can name.

use crate::machine::{DEFAULT_MACHINES, Kind, MACHINES};

#[derive(Clone, Copy)]
pub enum Target {
    Reference,
    Machine(&'static Kind),
}

impl Target {
    pub fn named(name: &str) -> Result<Target, String> {
        if name == "reference" { Ok(Target::Reference) } else { Kind::named(name).map(Target::Machine) }
    }

    /// Each target once. `all` is the reference and every machine, and no name at all is the default four.
    pub fn list(names: &[String]) -> Result<Vec<Target>, String> {
        let mut targets: Vec<Target> =
            DEFAULT_MACHINES.iter().filter(|_| names.is_empty()).map(Target::Machine).collect();
        for name in names {
            let all = || [Target::Reference].into_iter().chain(MACHINES.iter().map(Target::Machine)).collect();
            for target in if name == "all" { all() } else { vec![Target::named(name)?] } {
                targets.extend((!targets.iter().any(|known| known.name() == target.name())).then_some(target));
            }
        }
        Ok(targets)
    }

    pub fn machine(self) -> Option<&'static Kind> {
        match self {
            Target::Reference => None,
            Target::Machine(kind) => Some(kind),
        }
    }

    pub fn name(self) -> &'static str {
        self.machine().map_or("reference", |kind| kind.name)
    }
}
