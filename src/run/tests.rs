use proptest::prelude::*;
use proptest::sample::select;

use super::{Origin, Run, Runner};
use crate::kernel::Kernel;
use crate::testing::seeded;

/// A few lines that some threads run: an access to one of a few words, or something that orders accesses.
fn statement() -> impl Strategy<Value = String> {
    let access = select(vec![
        "x = load B[i]",
        "x = load B[i]",
        "x = load.8 B[i]",
        "x = load.64 B[i]",
        "x = load.volatile B[i]",
        "store B[i], me",
        "store B[i], 1",
        "store.16 B[i], me",
        "store.volatile B[i], me",
        "unread = atomic_add B[i], 1",
        "unread = atomic_add B[i], 2",
        "unread = atomic_max B[i], me",
        "unread = atomic_add.8 B[i], 1",
        "x = exch B[i], me",
    ]);
    let index = select(vec!["i = mov 0", "i = mov 1", "i = mov me", "i = xor me, 1", "i = xor me, 2", "i = mov lane"]);
    let who = select(vec!["c = mov 1", "c = eq me, 0", "c = eq me, 1", "c = eq me, 2", "c = eq t, 3", "c = eq w, 1"]);
    let order = select(vec![
        "bar.sync 0, 0",
        "bar.sync 0, 0",
        "bar.sync.shared 0, 0",
        "bar.sync.global 0, 0",
        "bar.arrive 1, 0\n x = load g[me]\n bar.wait 1, 0",
        "branch w, HERE.some, HERE.rest\n HERE.some: bar.sync 2, 4\n jump HERE.rest\n HERE.rest:",
        "syncwarp 3",
        "m = shl 1, lane\n syncwarp m",
        "c = eq t, 5\n branch c, HERE.some, HERE.rest\n HERE.some: exit\n HERE.rest:",
    ]);
    let access = (access, select(vec!["g", "s"]), index, who).prop_map(|(access, buffer, index, who)| {
        let access = access.replace('B', buffer);
        format!("{who}\n branch c, HERE.some, HERE.rest\n HERE.some: {index}\n {access}\n jump HERE.rest\n HERE.rest:")
    });
    prop_oneof![2 => access, 1 => order.prop_map(String::from)]
}

/// All that a check takes from the race detector.
fn findings(run: &Run) -> String {
    let flags = run.warp.races.as_ref().map(|races| (races.is_order_open, races.atomics_are_open));
    format!("{:?}", (&run.ending, run.conflicts(), flags))
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn the_screen_hides_no_conflict(
        statements in prop::collection::vec(statement(), 2..7),
        (groups, global_bytes) in (1..=2, select(vec![128, 130])),
        (is_lockstep, is_reversed) in any::<(bool, bool)>(),
    ) {
        let mut text = format!(
            "lanes 2\n threads 6\n groups {groups}\n global g[{global_bytes} bytes]\n shared s[32]
             arg t = thread.x\n arg w = warp\n arg b = group.x\n entry: me = mul b, 6\n me = add me, t\n"
        );
        for (number, statement) in statements.iter().enumerate() {
            text += &(statement.replace("HERE", &format!("s{number}")) + "\n");
        }
        let kernel: Kernel = (text + "c = mov x\n exit").parse().unwrap();
        let runner = Runner::of_kernel(&kernel, Origin::Own);
        let start = || {
            let mut warp = runner.warp(&kernel.interface);
            warp.schedule.warps.is_reversed = is_reversed;
            runner.look_for_races(&mut warp, is_lockstep);
            warp
        };
        let (screened, whole) = (runner.run_screened(start, 1000, &mut []), runner.run(start(), 1000, &mut []));
        prop_assert_eq!(findings(&screened), findings(&whole));
    }
}

#[test]
fn a_block_that_barriers_order_needs_no_second_run() {
    let starts = |barrier: &str| {
        let text = format!(
            "threads 64\n shared s[64]\n global sum[1]\n arg t = thread.x
             entry: store s[t], t\n {barrier}\n other = xor t, 63\n x = load s[other]\n y = atomic_add sum[0], x\n exit"
        );
        let kernel: Kernel = text.parse().unwrap();
        let (runner, starts) = (Runner::of_kernel(&kernel, Origin::Own), std::cell::Cell::new(0));
        let start = || {
            starts.set(starts.get() + 1);
            let mut warp = runner.warp(&kernel.interface);
            runner.watch(&mut warp);
            warp
        };
        let run = runner.run_screened(start, 1000, &mut []);
        (starts.get(), run.conflicts().is_empty())
    };
    assert_eq!([starts("barrier"), starts("")], [(1, true), (2, false)]);
}
