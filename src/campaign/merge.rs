//! Adds up the shards of one campaign.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Group, Record, Shard, Store};
use crate::error::Error;

pub struct Merged {
    /// Its findings' paths lead from the current folder.
    pub record: Record,
    pub missing: Vec<Shard>,
    pub unfinished: Vec<Shard>,
}

impl Merged {
    /// One run by itself, whichever shard it is.
    pub fn single(record: Record) -> Merged {
        let unfinished = if record.finished { Vec::new() } else { vec![record.plan.shard()] };
        Merged { record, missing: Vec::new(), unfinished }
    }
}

/// The campaign in `folder`, or else those in the folders right inside it.
fn campaigns_in(folder: &Path) -> Result<Vec<(PathBuf, Record)>, Error> {
    if let Some(record) = Store::load(folder)? {
        return Ok(vec![(folder.into(), record)]);
    }
    let mut inside: Vec<PathBuf> =
        folder.read_dir().map_err(|cause| Error::at(folder, cause))?.flatten().map(|entry| entry.path()).collect();
    inside.sort();
    let load = |path: PathBuf| Store::load(&path).map(|record| Some(path).zip(record)).transpose();
    match inside.into_iter().filter_map(load).collect::<Result<Vec<_>, _>>()? {
        found if found.is_empty() => {
            Err(Error::at(folder, "there is no campaign.json here: name a folder that `fuzz --out` wrote"))
        }
        found => Ok(found),
    }
}

pub fn merge(folders: &[PathBuf]) -> Result<Merged, Error> {
    let campaigns = folders.iter().map(|folder| campaigns_in(folder)).collect::<Result<Vec<_>, _>>()?.concat();
    let Some((first_folder, first)) = campaigns.first() else { return Err(Error("name at least one folder".into())) };
    let count = first.plan.shard().count;
    let mut total = Record { count: first.count, ..Record::new(first.plan.clone()) };
    let (mut seen, mut unfinished) = (BTreeMap::new(), Vec::new());
    for (folder, record) in &campaigns {
        let shard = record.plan.shard();
        let difference = (first.plan.difference(&record.plan))
            .or_else(|| (shard.count != count).then(|| format!("it is one of {} shards, not of {count}", shard.count)))
            .or_else(|| (record.count != first.count).then(|| "its --count differs".into()));
        if let Some(difference) = difference {
            return Err(Error::at(
                folder,
                format!("this shard is foreign to the campaign in {}: {difference}", first_folder.display()),
            ));
        }
        if let Some(other) = seen.insert(shard.number, folder) {
            return Err(Error::at(folder, format!("shard {shard} is given twice: it is also in {}", other.display())));
        }
        if !record.finished {
            unfinished.push(shard);
        }
        total.seconds += record.seconds;
        total.tally.absorb(&record.tally);
        total.groups.extend(record.clone().located_in(folder).groups);
    }
    total.groups.sort_by(|a, b| a.key().cmp(&b.key()));
    total.groups.dedup_by(|later, kept| {
        let is_same = later.key() == kept.key();
        if is_same {
            kept.count = kept.count.saturating_add(later.count);
            kept.kernels.append(&mut later.kernels);
            kept.examples.append(&mut later.examples);
        }
        is_same
    });
    // Each shard kept its own first findings, so the first ones of the whole are among them.
    for group in &mut total.groups {
        group.kernels.sort_unstable();
        group.kernels.truncate(Group::LISTED_KERNELS);
        group.examples.sort_by_key(|finding| finding.kernel);
        group.examples.truncate(Group::EXAMPLES);
    }
    let missing: Vec<Shard> =
        (1..=count).filter(|number| !seen.contains_key(number)).map(|number| Shard { number, count }).collect();
    (total.plan.shard, total.finished) = (None, missing.is_empty() && unfinished.is_empty());
    Ok(Merged { record: total, missing, unfinished })
}
