//! Rules of docs/machines.md that our own lowerings never lean on.

use serde_json::Value;

use crate::support::{check, says, warpcheck_reading};

fn program(machine: &str, body: &str) -> String {
    format!("machine {machine}\nlanes 4\nglobal out[lanes]\n P0 = and lane, 1\n P1 = and lane, 2\n{body}")
}

const END: &str = "m = activemask\n store out[lane], m\n EXIT";

/// Asserts the active mask with which each lane reaches `END`.
#[track_caller]
fn meets(machine: &str, body: &str, masks: [u32; 4]) {
    let ensures: String = (0..).zip(masks).map(|(lane, mask)| format!("ensure out[{lane}] == {mask}\n")).collect();
    says(&check(&program(machine, body).replacen(" P0 =", &format!("{ensures} P0 ="), 1), ""), "ok", &[]);
}

#[test]
fn a_group_with_no_member_passes_a_barrier() {
    let body = format!(
        "@!P0 BRA even\n BSSY B0, end\n @P1 BRA wait\n BRA wait\n even: BSYNC B0\n {END}\n wait: BSYNC B0\n end: {END}"
    );
    meets("barriers", &body, [5, 10, 5, 10]);
    // Lane 1 waits at B0 for lane 3, which waits for the even lanes to get past B0.
    let body = format!(
        "@P0 BRA odd\n BSYNC B0\n WARPSYNC 0b1101\n EXIT
         odd: BSSY B0, end\n @!P1 BRA wait\n WARPSYNC 0b1101\n wait: BSYNC B0\n end: {END}"
    );
    meets("barriers", &body, [0, 10, 0, 10]);
    meets("barriers", &format!("BSYNC B0\n {END}"), [15; 4]);
}

#[test]
fn a_spilled_barrier_is_empty_until_it_is_restored() {
    let with = |spill: &str| format!("BSSY B0, end\n {spill}\n @P0 BRA wait\n BRA wait\n wait: BSYNC B0\n end: {END}");
    meets("barriers", &with("BMOV r, B0"), [5, 10, 5, 10]);
    for machine in ["barriers", "hanoi"] {
        meets(machine, &with("BMOV r, B0\n BMOV B0, r"), [15; 4]);
        meets(machine, &with("BMOV r, B0\n @P1 EXIT\n BMOV B0, r"), [3, 3, 0, 0]);
        // Lanes may hold different masks, and the barrier gets them all.
        meets(machine, &with("BMOV r, B0\n r = select P0, 7, 14\n BMOV B0, r"), [15; 4]);
    }
}

#[test]
fn a_parked_group_grows_with_each_side_that_parks() {
    let body = format!("PBK end\n @P0 BRA odd\n BRA park\n odd: @P1 BRA park\n BRA park\n park: BRK\n end: {END}");
    meets("tokens", &body, [15; 4]);
}

#[test]
fn a_frontier_program_reads_back_and_exits_by_lane() {
    meets("frontier", &format!("@P0 BRA odd, even\n odd: @P1 EXIT\n even: {END}"), [7, 7, 7, 0]);
}

#[test]
fn a_return_past_the_program_is_a_fault() {
    for machine in ["hanoi", "barriers"] {
        for address in 1..12 {
            let verdict = check(&program(machine, &format!("r = mov {address}\n RET r\n EXIT")), "")["verdict"].take();
            assert_eq!(verdict == "fault", address > 2, "{address}: {verdict}");
        }
    }
}

#[test]
fn every_machine_says_who_waits_for_the_lock() {
    let lock = "lanes 2\nglobal m[1]\n spin: old = cas m[0], 0, 1\n branch old, spin, leave\n leave: old = exch m[0], 0\n exit";
    for machine in ["stack", "predicated", "execmask", "tokens", "forkjoin", "frontier"] {
        says(
            &check(lock, &format!("--machine {machine}")),
            "deadlock",
            &["lane 1 loops through `spin`", "lane 0 waits", "for lane 1"],
        );
    }
    let crossed = "BSSY B0, end\n @P0 BRA odd\n WARPSYNC 15\n odd: BSYNC B0\n end: EXIT";
    let waits = ["lanes 1, 3 wait at the BSYNC", "lanes 0, 2 wait at the WARPSYNC"];
    says(&check(&program("barriers", crossed), ""), "deadlock", &waits);
    says(&check(&program("hanoi", crossed), ""), "fault", &["is counted for the join"]);
}

#[test]
fn the_page_shows_each_machines_own_state() {
    let kernel = "lanes 2\n a: branch lane, t, f\n t: jump e\n f: jump e\n e: exit";
    for machine in ["stack", "hanoi", "predicated", "execmask", "tokens", "forkjoin", "frontier", "barriers"] {
        let page = tempfile::NamedTempFile::new().unwrap();
        warpcheck_reading(&format!("run - --machine {machine} --html {:?}", page.path()), kernel).exits(0);
        let page = std::fs::read_to_string(page).unwrap();
        let data = page.split_once(r#"id="data">"#).unwrap().1.split_once("</script>").unwrap().0;
        let runs = serde_json::from_str::<Value>(data).unwrap()["cases"][0]["runs"].take();
        let frames = runs.as_array().unwrap().last().unwrap()["frames"].as_array().unwrap();
        // One side's mask is kept somewhere while the other runs.
        let shows = |mask| frames.iter().any(|frame| frame["state"].to_string().contains(mask));
        assert!(shows("01") || shows("10"), "{machine}: {runs}");
    }
}
