//! Runs a campaign: batches in parallel, results in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::{Group, Hit, Record, Shard, Source, Store, Tally, Tester};
use crate::error::Error;

const FIRST_BATCH: u64 = 12;
const SAVE_EVERY: Duration = Duration::from_millis(500);

pub struct Limits<'a> {
    pub time: Option<Duration>,
    /// How long shrinking may go on after `time`.
    pub overtime: Duration,
    pub jobs: usize,
    /// Set when the user asks to stop.
    pub interrupted: &'a AtomicBool,
}

struct Batch {
    tally: Tally,
    hits: Vec<Hit>,
    /// Whether the source ran out within it.
    is_last: bool,
}

fn test_batch(source: &Source, tester: &dyn Tester, shard: Shard, positions: Range<u64>) -> Result<Batch, Error> {
    let samples = positions
        .clone()
        .map_while(|position| source.sample(shard.index(position)).transpose())
        .collect::<Result<Vec<_>, _>>()?;
    let mut tally = Tally::default();
    samples.iter().for_each(|sample| tally.count_kernel(sample));
    let mut hits = if samples.is_empty() { Vec::new() } else { tester.test(&samples, &mut tally)? };
    hits.sort_by_key(|hit| hit.sample.index);
    Ok(Batch { tally, hits, is_last: tester.is_hopeless() || (samples.len() as u64) < positions.end - positions.start })
}

/// Counts a batch and saves its findings. If that is cut short, the record stays as it was.
fn commit(
    batch: Batch,
    tester: &dyn Tester,
    record: &mut Record,
    store: &mut Store,
    stop: &dyn Fn() -> bool,
) -> Result<bool, Error> {
    let mut groups = if batch.hits.is_empty() { std::mem::take(&mut record.groups) } else { record.groups.clone() };
    let mut has_new_files = false;
    for hit in batch.hits {
        let place = groups
            .binary_search_by(|group| group.key().cmp(&(hit.verdict, &hit.machine, &hit.signature)))
            .unwrap_or_else(|free| {
                let (machine, signature) = (hit.machine.clone(), hit.signature.clone());
                groups.insert(
                    free,
                    Group {
                        verdict: hit.verdict,
                        machine,
                        signature,
                        count: 0,
                        kernels: Vec::new(),
                        examples: Vec::new(),
                    },
                );
                free
            });
        let group = &mut groups[place];
        group.count += 1;
        if group.kernels.len() < Group::LISTED_KERNELS {
            group.kernels.push(hit.sample.index);
        }
        if group.examples.len() < Group::EXAMPLES {
            // Shrinking can take long, so the finding is on disk before it starts.
            store.save_finding(&hit, tester.write_up(&hit)?)?;
            let small = tester.shrink(&hit, stop)?;
            group.examples.push(store.save_finding(&small, tester.write_up(&small)?)?);
            has_new_files = true;
        }
    }
    record.groups = groups;
    record.tally.absorb(&batch.tally);
    Ok(has_new_files)
}

/// Goes on from where `record` is, up to its count. The record is saved whatever ends the run.
pub fn drive(
    tester: &dyn Tester,
    record: &mut Record,
    store: &mut Store,
    limits: &Limits,
    mut progress: impl FnMut(&Record),
) -> Result<(), Error> {
    let plan = record.plan.clone();
    let (source, shard) = (Source::new(&plan)?, plan.shard());
    let end = shard.share(record.count.into_iter().chain(source.total()).min().unwrap_or(u64::MAX));
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(limits.jobs)
        .build()
        .map_err(|cause| Error(format!("cannot start threads: {cause}")))?;
    let (started, seconds_before) = (Instant::now(), record.seconds);
    let interrupted = || limits.interrupted.load(Ordering::Relaxed);
    let is_over = AtomicBool::new(false);
    let should_stop = || {
        interrupted() || is_over.load(Ordering::Relaxed) || limits.time.is_some_and(|time| started.elapsed() >= time)
    };
    let stops_shrinking =
        || interrupted() || limits.time.is_some_and(|time| started.elapsed() >= time.saturating_add(limits.overtime));
    record.finished = false;
    store.save(record)?;
    let outcome = pool.in_place_scope_fifo(|scope| {
        let (sender, receiver) = mpsc::channel();
        let mut arrived = BTreeMap::new();
        let (mut next, mut in_flight, mut saved) = (record.tally.kernels, 0, Instant::now());
        let mut run = || loop {
            // A fixed window keeps memory flat, however slow one batch is.
            while in_flight < 8 * limits.jobs && next < end {
                // Short batches come first, so that a frequent fault shows at once.
                let size = (tester.batch_size() as u64).min(next.max(FIRST_BATCH));
                let (positions, sender) = (next..end.min(next.saturating_add(size)), sender.clone());
                let (source, should_stop, is_first) =
                    (&source, &should_stop, in_flight == 0 && record.tally.kernels == 0);
                (next, in_flight) = (positions.end, in_flight + 1);
                scope.spawn_fifo(move |_| {
                    let test =
                        || (is_first || !should_stop()).then(|| test_batch(source, tester, shard, positions.clone()));
                    _ = sender.send((positions.start, catch_unwind(AssertUnwindSafe(test))));
                });
            }
            if in_flight == 0 {
                return Ok(());
            }
            while !arrived.contains_key(&record.tally.kernels) {
                arrived.extend(receiver.recv());
            }
            in_flight -= 1;
            let batch = arrived
                .remove(&record.tally.kernels)
                .and_then(|batch| batch.unwrap_or_else(|panic| resume_unwind(panic)));
            // Ctrl-C also reaches an outside compiler, and its death must not be taken for a finding.
            if interrupted() {
                return Ok(());
            }
            let Some(batch) = batch.transpose()? else { return Ok(()) };
            let is_last = batch.is_last;
            let has_new_files = commit(batch, tester, record, store, &stops_shrinking)?;
            record.seconds = seconds_before + started.elapsed().as_secs_f64();
            progress(record);
            if is_last {
                return Ok(());
            }
            if has_new_files || saved.elapsed() >= SAVE_EVERY {
                store.save(record)?;
                saved = Instant::now();
            }
        };
        let outcome: Result<(), Error> = run();
        is_over.store(true, Ordering::Relaxed);
        outcome
    });
    record.finished = outcome.is_ok() && !interrupted();
    outcome.and(store.save(record))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::{Plan, Sample, Writeup};
    use crate::kernel::Verdict;

    /// Fails every kernel, and shrinks until it is stopped.
    struct Tireless;

    impl Tester for Tireless {
        fn batch_size(&self) -> usize {
            1
        }

        fn test(&self, samples: &[Sample], _: &mut Tally) -> Result<Vec<Hit>, Error> {
            let (sample, [machine, signature, message]) = (samples[0].clone(), Default::default());
            Ok(vec![Hit { sample, verdict: Verdict::Mismatch, machine, signature, cause: None, message }])
        }

        fn shrink(&self, hit: &Hit, stop: &dyn Fn() -> bool) -> Result<Hit, Error> {
            assert!((0..100_000).any(|_| {
                std::thread::sleep(Duration::from_millis(1));
                stop()
            }));
            Ok(hit.clone())
        }

        fn write_up(&self, hit: &Hit) -> Result<Writeup, Error> {
            Ok(Writeup { files: vec![(".simt".into(), hit.sample.kernel.to_string().into())], replay: Vec::new() })
        }
    }

    #[test]
    fn shrinking_ends_with_the_time_and_keeps_the_finding() {
        let (folder, mut record) = (tempfile::tempdir().unwrap(), Record::new(Plan::default()));
        let (time, overtime) = (Some(Duration::ZERO), Duration::from_millis(5));
        let limits = Limits { time, overtime, jobs: 1, interrupted: &AtomicBool::new(false) };
        drive(&Tireless, &mut record, &mut Store::open(folder.path().into()).unwrap(), &limits, |_| {}).unwrap();
        assert!(record.finished && folder.path().join(record.groups[0].examples[0].path()).is_file());
    }
}
