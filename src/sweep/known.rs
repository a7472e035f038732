//! A saved baseline for `check`: the findings, warnings and `unknown`s that a project already has.
//!
//! An entry names a file, a kernel, a machine and a verdict, and no line, so it outlives edits. Paths start at the
//! baseline's own folder.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::campaign::write_atomically;
use crate::error::Error;
use crate::kernel::{Name, Verdict};
use crate::report::{Checked, Results, Standing};

const FORMAT: u32 = 1;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Key {
    path: PathBuf,
    kernel: Name,
    machine: Name,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    verdict: Verdict,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Verdict>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    warpcheck_baseline: u32,
    known: Vec<Entry>,
}

pub struct Known {
    file: PathBuf,
    folder: PathBuf,
    entries: IndexMap<Key, Entry>,
}

impl Known {
    /// With `may_be_new`, a file that is not there is an empty baseline.
    pub fn read(file: &Path, may_be_new: bool) -> Result<Known, Error> {
        let at = |cause: std::io::Error| Error::at(file, cause);
        let folder = std::path::absolute(file).map_err(at)?.with_file_name("").canonicalize().map_err(at)?;
        let mut known = Known { file: file.into(), folder, entries: IndexMap::new() };
        if may_be_new && file.metadata().map_or(true, |found| found.len() == 0) {
            return Ok(known);
        }
        let saved: Saved = serde_json::from_slice(&std::fs::read(file).map_err(at)?).map_err(|cause| {
            Error(format!("{}:{}: this is no file that --save-baseline wrote: {cause}", file.display(), cause.line()))
        })?;
        if saved.warpcheck_baseline > FORMAT {
            return Err(Error::at(file, "a later release of warpcheck wrote this baseline"));
        }
        known.entries = saved.known.into_iter().map(|entry| (entry.key.clone(), entry)).collect();
        Ok(known)
    }

    fn key(&self, path: &str, checked: &Checked) -> Key {
        let whole = Path::new(path).canonicalize().ok();
        let path = whole.and_then(|whole| pathdiff::diff_paths(whole, &self.folder)).unwrap_or(path.into());
        Key { path, kernel: checked.outcome.kernel.clone(), machine: checked.outcome.machine.clone() }
    }

    /// Takes on `results`, and writes the file. What they do not speak of stays as it was, unless its file is gone.
    pub fn save(&mut self, results: &Results) -> Result<(), Error> {
        self.entries.retain(|key, _| self.folder.join(&key.path).exists());
        for (case, checked @ Checked { outcome, .. }) in results.rows() {
            let (key, warnings) = (self.key(case.path(), checked), outcome.warnings.iter().map(|it| it.verdict));
            if outcome.status() == 0 && outcome.warnings.is_empty() {
                self.entries.swap_remove(&key);
            } else {
                self.entries.insert(key.clone(), Entry { key, verdict: outcome.verdict, warnings: warnings.collect() });
            }
        }
        self.entries.sort_by(|a, _, b, _| (&a.path, &*a.kernel, &*a.machine).cmp(&(&b.path, &*b.kernel, &*b.machine)));
        // One entry a line, so that a change to the file is easy to review.
        let lines: Vec<String> =
            self.entries.values().map(|entry| format!("\n  {}", serde_json::json!(entry))).collect();
        write_atomically(
            &self.file,
            format!("{{\"warpcheck_baseline\": {FORMAT}, \"known\": [{}\n]}}\n", lines.join(",")),
        )
    }

    /// Gives each result its standing, and sets aside the warnings that are known.
    pub fn compare(&self, results: &mut Results, looked_for_races: bool) {
        for case in &mut results.cases {
            let path = case.path().to_owned();
            for checked in &mut case.checked {
                let entry = self.entries.get(&self.key(&path, checked));
                let was = entry.map_or(Verdict::Ok, |entry| entry.verdict);
                let had_failed = !matches!(was, Verdict::Ok | Verdict::Unknown | Verdict::Convergence);
                // A finding that has become a warning is no news.
                let mut allowed: Vec<Verdict> =
                    entry.iter().flat_map(|it| &it.warnings).copied().chain([was]).collect();
                for warning in std::mem::take(&mut checked.outcome.warnings) {
                    match allowed.iter().position(|&verdict| verdict == warning.verdict) {
                        Some(position) => {
                            allowed.swap_remove(position);
                            checked.known_warnings.push(warning);
                        }
                        None => checked.outcome.warnings.push(warning),
                    }
                }
                let is_clean = checked.outcome.warnings.is_empty() && checked.known_warnings.is_empty();
                let had_warnings = entry.is_some_and(|entry| !entry.warnings.is_empty());
                let had_race =
                    entry.is_some_and(|it| it.verdict == Verdict::Race || it.warnings.contains(&Verdict::Race));
                checked.standing = match checked.outcome.status() {
                    0 if had_race && !looked_for_races => None,
                    0 => (is_clean && (had_failed || had_warnings)).then_some(Standing::Fixed),
                    _ if entry.is_some() && was == checked.outcome.verdict => Some(Standing::Known),
                    _ => Some(Standing::New),
                };
            }
        }
    }
}
