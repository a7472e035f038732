//! Kernels whose lanes wait for each other: one or two protocols in a row, each sometimes with a
//! mistake that hangs even independent lanes. No waiting loop counts, so every state space is finite.

use rand::RngExt;

use super::{Rng, pick};
use crate::kernel::Kernel;

/// A protocol's memory and its blocks. It starts at `begin$` and ends at `end$`, and `$` becomes its number.
type Protocol = (&'static str, String);

pub fn kernel(lanes: Option<u32>, rng: &mut Rng) -> Kernel {
    let lanes = lanes.unwrap_or_else(|| pick(rng, &[2, 2, 3, 3, 3, 4, 4, 4, 8, 32]));
    let (mut declarations, mut blocks) =
        (format!("kernel k\nlanes {lanes}\nglobal out[lanes]\n"), String::from("entry:\n"));
    for phase in 0..pick(rng, &[1, 1, 2]) {
        let is_wrong = rng.random_ratio(1, 4);
        let (memory, code) = match rng.random_range(0..8) {
            0..3 => lock(is_wrong, rng),
            3..5 => flag(lanes, is_wrong, rng),
            5..7 => ticket(is_wrong, rng),
            _ => barrier(is_wrong, rng),
        };
        // A lock does not mind who takes part. The other protocols need everyone.
        let way_in = match memory.contains("mutex") && rng.random_ratio(1, 3) {
            true => format!("c = ne lane, {}\nbranch c, begin$, end$", rng.random_range(0..lanes)),
            false => "jump begin$".into(),
        };
        declarations += &memory.replace('$', &phase.to_string());
        blocks += &format!("{way_in}\n{code}\nend$:\n").replace('$', &phase.to_string());
    }
    let text = format!("{declarations}{blocks}store out[lane], result\nexit\n");
    text.parse().unwrap_or_else(|error| unreachable!("a protocol is malformed at {error}:\n{text}"))
}

/// A branch on `c`, written either way round.
fn branch(if_true: &str, if_false: &str, rng: &mut Rng) -> String {
    match rng.random() {
        true => format!("branch c, {if_true}, {if_false}"),
        false => format!("c = eq c, 0\nbranch c, {if_false}, {if_true}"),
    }
}

const CRITICAL: &str = "seen = load count$[0]\nseen = add seen, 1\nstore count$[0], seen\nresult = add result, 1";

fn lock(is_wrong: bool, rng: &mut Rng) -> Protocol {
    let acquire = pick(rng, &["c = cas mutex$[0], 0, 1", "c = exch mutex$[0], 1"]);
    let release = match is_wrong {
        true => "c = exch mutex$[0], lane",
        false => pick(rng, &["c = exch mutex$[0], 0", "store.volatile mutex$[0], 0"]),
    };
    let code = match rng.random_range(0..5) {
        0..2 => {
            format!("begin$: {acquire}\n{}\nheld$: {CRITICAL}\n{release}\njump end$", branch("begin$", "held$", rng))
        }
        2 => format!(
            "begin$: c = load.volatile mutex$[0]\n{}\ntry$: {acquire}\n{}\nheld$: {CRITICAL}\n{release}\njump end$",
            branch("begin$", "try$", rng),
            branch("begin$", "held$", rng)
        ),
        _ => format!(
            "begin$: {acquire}\n{}\nheld$: {CRITICAL}\n{release}\ndone$ = mov 1\njump test$\ntest$: c = mov done$\n{}",
            branch("test$", "held$", rng),
            branch("end$", "begin$", rng)
        ),
    };
    ("global mutex$[1]\nglobal count$[1]\n", code)
}

fn flag(lanes: u32, is_wrong: bool, rng: &mut Rng) -> Protocol {
    let wait = |rng: &mut Rng, on: &str, then: &str| {
        format!("wait$: c = load.volatile flag$[{on}]\n{}", branch(then, "wait$", rng))
    };
    let code = if rng.random() {
        let writer = if is_wrong { lanes } else { rng.random_range(0..lanes) };
        format!(
            "begin$: c = eq lane, {writer}\n{}\nset$: store data$[0], 7\nstore.volatile flag$[0], 1\njump end$\n{}\n\
             read$: result = load data$[0]\njump end$",
            branch("set$", "wait$", rng),
            wait(rng, "0", "read$")
        )
    } else {
        // Each lane waits for its neighbour. Without a lane to start the chain, it is a ring.
        let (step, first) = if rng.random() { (1, lanes - 1) } else { (lanes - 1, 0) };
        let first = if is_wrong { lanes } else { first };
        format!(
            "begin$: other = add lane, {step}\nother = remu other, {lanes}\nc = eq lane, {first}\n{}\n{}\n\
             set$: store.volatile flag$[lane], 1\njump end$",
            branch("set$", "wait$", rng),
            wait(rng, "other", "set$")
        )
    };
    ("global flag$[lanes]\nglobal data$[1]\n", code)
}

fn ticket(is_wrong: bool, rng: &mut Rng) -> Protocol {
    let pass_on = format!("{CRITICAL}\nc = atomic_add serving$[0], {}", if is_wrong { 2 } else { 1 });
    let draw =
        "begin$: mine = atomic_add tickets$[0], 1\njump wait$\nwait$: c = load.volatile serving$[0]\nc = eq c, mine";
    let code = match rng.random() {
        true => format!("{draw}\n{}\nheld$: {pass_on}\njump end$", branch("held$", "wait$", rng)),
        false => format!(
            "{draw}\n{}\nheld$: {pass_on}\ndone$ = mov 1\njump test$\ntest$: c = mov done$\n{}",
            branch("held$", "test$", rng),
            branch("end$", "wait$", rng)
        ),
    };
    ("global tickets$[1]\nglobal serving$[1]\nglobal count$[1]\n", code)
}

/// Lane 0 publishes a value. The sync is at one place, or at one on each side of a branch.
fn barrier(is_wrong: bool, rng: &mut Rng) -> Protocol {
    let (inside, after) = if rng.random() { ("barrier\n", "") } else { ("", "barrier\n") };
    let early_wait = if is_wrong { "c = load.volatile data$[0]\nbranch c, others$, rest$\nrest$: " } else { "" };
    let code = format!(
        "begin$: c = eq lane, 0\n{}\nfirst$: store data$[0], 7\n{inside}jump read$\nothers$: {early_wait}{inside}jump read$\n\
         read$: {after}result = load data$[0]\njump end$",
        branch("first$", "others$", rng)
    );
    ("global data$[1]\n", code)
}
