use super::*;
use crate::kernel::BufferId;
use crate::warp::Ending;

fn run(text: &str) -> (Ending, Vec<u64>) {
    let kernel: Kernel = text.parse().unwrap();
    let reference = Reference::new(&kernel);
    let mut warp = reference.warp(&kernel.interface);
    let (ending, _) = reference.run(&mut warp, 100_000);
    (ending, warp.data.memory.words(BufferId::new(0)).map(|word| word.bits).collect())
}

#[test]
fn lanes_meet_after_a_loop_and_on_equal_trips_inside_it() {
    let text = "lanes 3\nglobal out[lanes]
        top: m = activemask\n sum = shl sum, 4\n sum = or sum, m\n n = add n, 1\n c = leu n, lane\n branch c, top, end
        end: m = activemask\n sum = shl sum, 4\n sum = or sum, m\n store out[lane], sum\n exit";
    assert_eq!(run(text), (Ending::Finished, vec![0x77, 0x767, 0x7647]));
}

#[test]
fn a_ballot_does_not_wait_for_lanes_that_cannot_come() {
    let text = "lanes 2\nglobal flag[1]
        entry: branch lane, spin, set
        spin: f = load flag[0]\n branch f, end, spin
        set: m = activemask\n store flag[0], m\n jump end
        end: exit";
    assert_eq!(run(text), (Ending::Finished, vec![1]));
}

#[test]
fn an_endless_loop_around_a_ballot_is_proved_to_repeat() {
    let (ending, _) = run("lanes 2\nglobal g[1]\n a: branch lane, b, c\n b: m = activemask\n jump b\n c: jump c");
    assert!(matches!(ending, Ending::Repeats { .. }), "{ending:?}");
}

#[test]
fn syncs_match_by_mask_and_ignore_lanes_that_exited() {
    let kernel = |mask| {
        format!(
            "lanes 3\nglobal g[1]\n a: switch lane, d, 0: b, 1: c\n b: syncwarp 7\n exit\n c: syncwarp {mask}\n exit\n d: exit"
        )
    };
    assert_eq!(run(&kernel(7)).0, Ending::Finished);
    assert_eq!(run(&kernel(3)).0, Ending::Stuck);
}

#[test]
fn recursion_returns_to_each_caller() {
    let text = "lanes 3\nglobal out[lanes]
        entry: n = mov lane\n call down, end
        end: store out[lane], depth\n exit
        down: branch n, deeper, back
        deeper: n = sub n, 1\n call down, count
        count: depth = add depth, 10\n jump back
        back: ret";
    assert_eq!(run(text), (Ending::Finished, vec![0, 10, 20]));
}
