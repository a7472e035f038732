//! The searches, against published verdicts, against SPIN, and against themselves without reductions.

mod litmus;
mod reductions;
mod spin;

use super::interleavings::{Interleavings, Judged, interleavings};
use super::{Fairness, Progress, Reduction, Settings};
use crate::kernel::Kernel;
use crate::reference::Reference;
use crate::warp::Ending;

const MODELS: [Progress; 6] =
    [Progress::Fair, Progress::Obe, Progress::Hsa, Progress::HsaObe, Progress::Lobe, Progress::Unfair];

fn settings(progress: Progress, fairness: Fairness, without: &[Reduction]) -> Settings {
    Settings { progress, fairness, without: without.into(), ..Settings::default() }
}

fn search(kernel: &Kernel, settings: &Settings) -> Interleavings {
    let found = interleavings(&Reference::new(kernel), &kernel.interface, settings, Judged::Ensures, &mut |_| false);
    assert_eq!(found.bound, None, "{kernel}");
    found
}

fn can_hang(kernel: &Kernel, settings: &Settings) -> bool {
    match search(kernel, settings).witness.map(|witness| witness.ending) {
        None => false,
        Some(Ending::Stuck | Ending::Repeats { .. }) => true,
        Some(other) => panic!("{other:?} under {settings:?} in\n{kernel}"),
    }
}
