use crate::kernel::BufferId;
use crate::machine::{self, Execution, parse_program};
use crate::warp::Ending;

/// How a program on four lanes ends, and the active mask that each lane stored.
fn run(body: &str) -> (Ending, Vec<u64>) {
    let program = parse_program(&format!("machine tokens\nlanes 4\nglobal out[lanes]\n{body}")).unwrap();
    assert_eq!(parse_program(&program.text()).unwrap().text(), program.text());
    let mut warp = program.code().warp(&program.code().interface);
    let mut execution = program.start(&mut warp);
    let ending = machine::run(&mut *execution, &mut warp, 1_000_000, |_, _, _: &dyn Execution, _: &_| {});
    (ending, warp.data.memory.words(BufferId::new(0)).map(|word| word.bits).collect())
}

const STORE: &str = "m = activemask\n store out[lane], m";

#[test]
fn lanes_meet_at_a_token_and_never_by_having_the_same_pc() {
    let sides = |push, park| {
        format!("odd = and lane, 1\n {push}\n @odd BRA side\n {park}\n side: {park}\n join: {STORE}\n EXIT")
    };
    for (push, park) in [("SSY join", "SYNC"), ("PBK join", "BRK"), ("PCNT join", "CONT"), ("PRET join", "RET")] {
        assert_eq!(run(&sides(push, park)), (Ending::Finished, vec![15; 4]));
    }
    assert_eq!(run(&sides("", "BRA join")), (Ending::Finished, vec![5, 10, 5, 10]));
}

#[test]
fn a_lane_that_breaks_stays_parked_past_an_inner_sync() {
    let body = format!("PBK end\n SSY inner\n @!lane BRK\n SYNC\n inner: {STORE}\n BRK\n end: EXIT");
    assert_eq!(run(&body), (Ending::Finished, vec![0, 14, 14, 14]));
}

#[test]
fn a_lane_that_exits_is_not_woken() {
    assert_eq!(
        run(&format!("SSY join\n @!lane EXIT\n SYNC\n join: {STORE}\n EXIT")),
        (Ending::Finished, vec![0, 14, 14, 14])
    );
}

#[test]
fn a_call_returns_all_of_its_lanes_together() {
    let body = format!("odd = and lane, 1\n @lane CAL f\n {STORE}\n EXIT\n f: @odd RET\n RET");
    assert_eq!(run(&body), (Ending::Finished, vec![15; 4]));
}

#[test]
fn an_indirect_branch_splits_by_address_and_faults_on_any_other() {
    let body = |cases| format!("a = shr lane, 1\n BRX a, {cases}\n low: {STORE}\n EXIT\n high: {STORE}\n EXIT");
    assert_eq!(run(&body("0, low, 1, high")), (Ending::Finished, vec![3, 3, 12, 12]));
    assert!(matches!(run(&body("0, low, 2, high")).0, Ending::Trapped(trap) if trap.lanes.0 == 12));
}

#[test]
fn parking_without_a_token_is_stuck_and_pushing_for_ever_overflows() {
    assert_eq!(run("SSY end\n @!lane BRK\n SYNC\n end: EXIT").0, Ending::Stuck);
    assert!(matches!(run("top: SSY top\n BRA top").0, Ending::Trapped(trap) if trap.message.contains("overflows")));
}

#[test]
fn the_taken_side_runs_first_and_starves_the_other() {
    let body = "@lane BRA spin\n store out[0], 1\n EXIT\n spin: f = load out[0]\n @!f BRA spin\n EXIT";
    assert!(matches!(run(body).0, Ending::Repeats { .. }));
}
